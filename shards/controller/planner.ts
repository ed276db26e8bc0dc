import type { Operation } from '../../ipc/cluster/operation.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import type { Draft } from './draft.js';

/** How the controller's leader carries out one item of an operation. */
export interface Planner<Item extends AnyType, Value extends AnyType> {
  readonly operation: Operation<Item, Value>;
  /** Either throws a Refusal or a SettingError before it has recorded anything, or records changes on the draft. */
  plan(draft: Draft, item: Decoded<Item>): Encodable<Value>;
}

export function planner<Item extends AnyType, Value extends AnyType>(
  operation: Operation<Item, Value>,
  plan: Planner<Item, Value>['plan'],
): Planner<Item, Value> {
  return { operation, plan };
}
