/** Offsets go when an operator says so, when they expire, and with their topic. */
import { nextTurn } from '../../../ipc/clock.js';
import { CONSUMER_PROTOCOL_TYPE } from '../../../ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { DeleteOffsets, Given, Taken } from '../../messages/groups.js';
import { requireGroup } from '../administration.js';
import type { Coordinator } from '../coordinator.js';
import { Refusal } from '../refusal.js';
import { isExpired } from '../state/machine.js';
import type { StoredOffset } from '../state/records.js';
import type { StoredGroup } from '../state/stored-group.js';

const MINUTE_MS = 60_000;
const GROUPS_PER_TURN = 200;

export async function deleteOffsets(
  coordinator: Coordinator,
  request: Taken<typeof DeleteOffsets>,
): Promise<Given<typeof DeleteOffsets>> {
  const { groupId } = request;
  const group = requireGroup(coordinator, groupId);
  if (group.members.size > 0 && group.header().protocolType !== CONSUMER_PROTOCOL_TYPE)
    throw new Refusal(ErrorCode.nonEmptyGroup);
  const read = group.subscribedTopics();
  const isRead = (name: string): boolean => read?.has(name) ?? true;
  const topics = request.topics.filter(({ name }) => !isRead(name));
  const errorCode = await coordinator.writes.propose({
    kind: 'offsetsRemoved',
    groupId,
    topics,
    sequence: Number.MAX_SAFE_INTEGER,
  });
  return { errorCode, subscribed: request.topics.map(({ name }) => name).filter(isRead) };
}

/** Tells which of a group's offsets have been kept long enough. Those that the group still reads never have. */
function expiryOf(coordinator: Coordinator, stored: StoredGroup): (topic: string, offset: StoredOffset) => boolean {
  const nowMs = coordinator.clock.now();
  const retentionMs = coordinator.settings['offsets.retention.minutes'] * MINUTE_MS;
  const group = coordinator.live.get(stored.id);
  const read = group === undefined ? new Set() : group.subscribedTopics();
  if (read === null || (group !== undefined && group.state !== 'Stable')) return () => false;
  // The last change to the members of an empty group was the last one's leaving.
  const emptiedMs = group === undefined ? stored.header.changedMs : 0;
  return (topic, { timeMs, expiresMs }) =>
    !read.has(topic) && nowMs >= (expiresMs >= 0 ? expiresMs : Math.max(timeMs, emptiedMs) + retentionMs);
}

/** The commands spare whatever was committed, and whoever joined, after the state that they were decided on. */
function sweepGroup(coordinator: Coordinator, stored: StoredGroup): Promise<boolean>[] {
  const { view, state, writes } = coordinator;
  const hasExpired = expiryOf(coordinator, stored);
  const pending = [...stored.pending.values()];
  // A held offset is older than the removal, which would take it if its marker came first.
  const isHeld = (name: string, { partitionIndex }: StoredOffset): boolean =>
    pending.some(({ topics }) => topics.get(name)?.partitions.has(partitionIndex));
  let remaining = 0;
  const topics = [...stored.offsets.topics].flatMap(([name, { firstGroup, partitions }]) => {
    const gone = [...partitions.values()].filter(
      (offset) => (view.isDeleted(firstGroup) || hasExpired(name, offset)) && !isHeld(name, offset),
    );
    remaining += partitions.size - gone.length;
    return gone.length === 0 ? [] : [{ name, partitionIndexes: gone.map(({ partitionIndex }) => partitionIndex) }];
  });
  const groupId = stored.id;
  const isUnused = remaining === 0 && stored.pending.size === 0 && !coordinator.live.has(groupId);
  return [
    ...(topics.length > 0
      ? [writes.awaitEnd({ kind: 'offsetsRemoved', groupId, topics, sequence: state.sequence })]
      : []),
    ...(isUnused ? [writes.awaitEnd({ kind: 'groupRemoved', groupId, onlyIfUnused: true })] : []),
  ];
}

/** Removes expired offsets, those of deleted topics, groups with nothing left, and long idle producers. */
export async function sweep(coordinator: Coordinator): Promise<void> {
  const { clock, settings, state, writes } = coordinator;
  const ids = [...state.groups.keys()];
  for (let start = 0; start < ids.length; start += GROUPS_PER_TURN) {
    const groups = ids.slice(start, start + GROUPS_PER_TURN).flatMap((id) => state.groups.get(id) ?? []);
    const applied = await Promise.all(groups.flatMap((stored) => sweepGroup(coordinator, stored)));
    if (applied.includes(false)) return;
    await nextTurn(clock);
  }
  const beforeMs = clock.now() - settings['producer.id.expiration.ms'];
  if ([...state.producers.values()].some((producer) => isExpired(producer, beforeMs))) {
    await writes.awaitEnd({ kind: 'producersExpired', beforeMs });
  }
}
