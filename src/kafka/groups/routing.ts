/** How a request about a group reaches its coordinator. */
import type { Call } from '../../../ipc/calls/declare.js';
import { OFFSETS_TOPIC } from '../../../ipc/cluster/internal-topics.js';
import type { AnyType, Decoded, Encodable, Type } from '../../../ipc/codec/schema.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '../../../ipc/placement.js';
import type { Client } from '../../../shards/messages/groups.js';
import type { Broker } from '../broker.js';
import type { Context } from '../handler.js';

export interface GroupAddress {
  readonly raftGroup: number;
  readonly groupId: string;
}

/** Before the internal topic exists, this names a Raft group that coordinates nothing, and the answer says so. */
export function addressOf({ view }: Broker, groupId: string): GroupAddress {
  return { raftGroup: view.partitionFor(OFFSETS_TOPIC, groupId)?.group ?? CONTROLLER_GROUP, groupId };
}

export function askCoordinator<Q extends AnyType & { in: GroupAddress }, R extends AnyType>(
  broker: Broker,
  call: Call<Q, R>,
  request: Encodable<Q>,
): Promise<Decoded<R>> {
  return broker.shards.of(request.raftGroup).ask(call, request);
}

/** Passes on a member's request whole, if the client may read the group. */
export function forward<Out, Request extends { groupId: string }, R extends AnyType>(
  context: Context,
  call: Call<Type<Out, GroupAddress & Client & { request: Request }>, R>,
  request: NoInfer<Request>,
): Promise<Decoded<R>> | { errorCode: ErrorCode } {
  const { access, version, clientId, clientHost } = context;
  // Authorise first, or errors would reveal which groups exist.
  if (!access.allows('read', 'group', request.groupId)) return { errorCode: ErrorCode.groupAuthorizationFailed };
  if (request.groupId === '') return { errorCode: ErrorCode.invalidGroupId };
  return askCoordinator(context, call, {
    ...addressOf(context, request.groupId),
    version,
    clientId,
    clientHost,
    request,
  });
}

const GROUPS_AT_ONCE = 500;

/** Answers for each distinct group of a request, some hundreds at a time, so that no request can flood the shards. */
export async function eachOnce<Item, Answer>(
  items: readonly Item[],
  groupIdOf: (item: Item) => string,
  answer: (item: Item) => Promise<Answer>,
): Promise<Answer[]> {
  const distinct = [...new Map(items.map((item) => [groupIdOf(item), item])).values()];
  const answers: Answer[] = [];
  for (let start = 0; start < distinct.length; start += GROUPS_AT_ONCE) {
    answers.push(...(await Promise.all(distinct.slice(start, start + GROUPS_AT_ONCE).map(answer))));
  }
  return answers;
}
