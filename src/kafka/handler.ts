/** What the gateway offers to the handler of a Kafka API, and what it takes back. */

import type { Reader } from '../../ipc/codec/reader.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import type { Writer } from '../../ipc/codec/writer.js';
import type { Api, ApiDeclaration } from '../../ipc/kafka/api.js';
import type { Access } from '../security/access.js';
import type { Session } from '../security/session.js';
import type { Broker } from './broker.js';

/** One request's surroundings. */
export interface Context extends Broker {
  /** The same object for every request, as `perBroker` needs. */
  readonly broker: Broker;
  readonly version: number;
  /** Empty if the client gave none. */
  readonly clientId: string;
  /** The client's IP address. */
  readonly clientHost: string;
  readonly access: Access;
  readonly session: Session;
  /** Whether the connection has gone, so that nobody waits for the answer. */
  readonly abandoned: boolean;
  /**
   * Runs `action` if, before the answer is given, the connection goes or other requests wait for this one's share of
   * the budget for incoming bytes. A request has one such action: the last set.
   */
  onImpatience(action: () => void): void;
  /** Gives that share back before the answer. Null if the request has none. */
  readonly leaveBudget: (() => void) | null;
}

/** Exactly one of these must be called, now or later, even if the connection has gone. */
export interface Responder<Response> {
  /**
   * Encodes the response at once, and sends it after those of earlier requests. Large `records` pieces are not copied:
   * `release` runs exactly once, when they have been written or the socket has gone.
   */
  reply(response: Response, release?: () => void): void;
  /** Ends the request with no reply. */
  skipReply(): void;
  /** Ends the request by closing the connection once earlier replies are written. The log says "because `reason`". */
  disconnect(reason: string): void;
  /** For a bug met outside `run`'s own call: logs it and closes the connection. A failed assertion is rethrown. */
  fail(error: unknown): void;
}

export interface HandlerOptions {
  /**
   * Consecutive requests of this API on one connection start without waiting for each other's answers. Any other
   * request starts only when all before it are answered.
   */
  readonly overlaps?: boolean;
}

/** An API with its message types erased. */
export interface ErasedApi extends ApiDeclaration<AnyType, AnyType> {
  requestCodec(version: number): { read(reader: Reader): unknown };
  responseCodec(version: number): { write(writer: Writer, response: unknown): void };
}

export interface Handler extends Required<HandlerOptions> {
  readonly api: ErasedApi;
  run(request: unknown, context: Context & Responder<unknown>): void;
}

/**
 * The form that needs no promise. `records` fields of the request are valid only until `run` returns. The request's
 * size counts against the budget for incoming bytes until it is answered.
 */
export function directHandler<Request extends AnyType, Response extends AnyType>(
  api: Api<Request, Response>,
  run: (request: Decoded<Request>, context: Context & Responder<Encodable<Response>>) => void,
  { overlaps = false }: HandlerOptions = {},
): Handler {
  return { api, overlaps, run };
}

/** The plain form. A client's mistake is an error code in the response: a handler that throws has a bug. */
export function handler<Request extends AnyType, Response extends AnyType>(
  api: Api<Request, Response>,
  answer: (request: Decoded<Request>, context: Context) => Encodable<Response> | Promise<Encodable<Response>>,
): Handler {
  return directHandler(api, async (request, context) => {
    try {
      context.reply(await answer(request, context));
    } catch (error) {
      context.fail(error);
    }
  });
}

/** A versioned feature that ApiVersions announces, such as `transaction.version`. */
export interface Feature {
  readonly name: string;
  readonly supported: readonly [min: number, max: number];
  /** The level in force across the cluster; 0 is off. */
  level(broker: Broker): number;
}
