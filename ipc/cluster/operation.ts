/** The notation for requests to the controller. Any node takes them, and the controller's leader carries them out. */
import { type Call, call } from '../calls/declare.js';
import {
  type AnyType,
  array,
  bool,
  type Decoded,
  type Encodable,
  int16,
  int32,
  int64,
  string,
  struct,
  Type,
} from '../codec/schema.js';
import { ErrorCode } from '../kafka/error-codes.js';
import { SettingError } from '../settings/setting.js';

/** `value` is null exactly when there is an error. */
export interface Result<Value> {
  errorCode: number;
  errorMessage: string | null;
  value: Value | null;
}

/** A client's mistake, which becomes an error code. */
export class Refusal extends Error {
  constructor(
    readonly errorCode: number,
    readonly errorMessage: string,
  ) {
    // One request can earn 500,000 of these, and their stack traces would take seconds.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(errorMessage);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

export function failure(errorCode: number, errorMessage: string): Result<never> {
  return { errorCode, errorMessage, value: null };
}

/** Turns a Refusal or a SettingError into a result. Anything else is a bug, and passes through. */
export function attempt<Value>(action: () => Value): Result<Value> {
  try {
    return { errorCode: ErrorCode.none, errorMessage: null, value: action() };
  } catch (error) {
    if (error instanceof Refusal) return failure(error.errorCode, error.message);
    if (error instanceof SettingError) return failure(ErrorCode.invalidConfig, error.message);
    throw error;
  }
}

export interface Submission<Item> {
  items: readonly Item[];
  validateOnly: boolean;
  timeoutMs: number;
}

export interface Verdict<Value> {
  /** How far a node's view must have come to show the effects. */
  position: number;
  /** One for each item, in order. */
  results: readonly Result<Value>[];
}

type Submitted<Item extends AnyType> = Type<Submission<Decoded<Item>>, Submission<Encodable<Item>>>;
type Decided<Value extends AnyType> = Type<Verdict<Decoded<Value>>, Verdict<Encodable<Value>>>;

/** A request holds a list of items, each of which succeeds or fails alone. */
export interface Operation<Item extends AnyType = AnyType, Value extends AnyType = AnyType> {
  /** From the gateway to shard 0, and from any shard to the controller's leader. */
  readonly call: Call<Submitted<Item>, Decided<Value>>;
  /** Whether an item whose outcome is unknown can safely be sent again. */
  readonly repeatable: boolean;
}

export function operation<Item extends AnyType, Value extends AnyType>(
  name: string,
  item: Item,
  value: Value,
  { repeatable = false }: { repeatable?: boolean } = {},
): Operation<Item, Value> {
  const result = struct({ errorCode: int16, errorMessage: string.nullable(), value: value.nullable() });
  const submission = struct({ items: array(item), validateOnly: bool, timeoutMs: int32 });
  const verdict = struct({ position: int64, results: array(result) });
  // The compiler cannot see through a struct of generic fields, so the types are stated by the signature.
  return {
    call: call<Submitted<Item>, Decided<Value>>(name, new Type(submission.shape), new Type(verdict.shape)),
    repeatable,
  };
}

/** The item or value of an operation that needs none. */
export const nothing = struct({});
