import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { FetchOffsets, Given, Taken } from '../../messages/groups.js';
import type { Coordinator } from '../coordinator.js';
import { Refusal } from '../refusal.js';
import type { OffsetTable, TopicEntry } from '../state/offset-table.js';

type Request = Taken<typeof FetchOffsets>;

function checkMember(coordinator: Coordinator, { groupId, memberId, memberEpoch }: Request): void {
  const group = coordinator.live.get(groupId);
  if (group?.kind !== 'consumer' || (!memberId && memberEpoch < 0)) return;
  const member = group.identify(memberId ?? '', null);
  if (member.epoch === memberEpoch) return;
  throw new Refusal(member.classic === null ? ErrorCode.staleMemberEpoch : ErrorCode.illegalGeneration);
}

export async function fetchOffsets(coordinator: Coordinator, request: Request): Promise<Given<typeof FetchOffsets>> {
  checkMember(coordinator, request);
  // A deposed leader that has not heard of it would give offsets that its successor has long overwritten.
  if (!(await coordinator.confirmLeadership())) throw new Refusal(ErrorCode.notCoordinator);

  const group = coordinator.state.groups.get(request.groupId);
  const pending = request.requireStable ? [...(group?.pending.values() ?? [])] : [];
  /** A deleted topic's offsets are gone from that moment, though they are swept out later. */
  const partitionsOf = (table: OffsetTable | undefined, name: string): TopicEntry['partitions'] | undefined => {
    const topic = table?.topics.get(name);
    return topic === undefined || coordinator.view.isDeleted(topic.firstGroup) ? undefined : topic.partitions;
  };
  const everything = (): NonNullable<Request['topics']> =>
    [...(group?.offsets.topics.keys() ?? [])]
      .map((name) => ({ name, partitionIndexes: [...(partitionsOf(group?.offsets, name)?.keys() ?? [])] }))
      .filter(({ partitionIndexes }) => partitionIndexes.length > 0);

  const topics = (request.topics ?? everything()).map(({ name, partitionIndexes }) => {
    const committed = partitionsOf(group?.offsets, name);
    const partitions = partitionIndexes.map((partitionIndex) =>
      pending.some((table) => partitionsOf(table, name)?.has(partitionIndex))
        ? { partitionIndex, errorCode: ErrorCode.unstableOffsetCommit }
        : (committed?.get(partitionIndex) ?? { partitionIndex }),
    );
    return { name, partitions };
  });
  return { topics };
}
