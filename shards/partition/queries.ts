/** What clients ask of a partition besides its records: offsets by time, the ends of epochs, and its producers. */
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { DamageError } from '../../storage/log/types.js';
import { advance, type KafkaOffset, later } from '../../storage/offsets.js';
import type { TimedOffset, Unavailable } from '../archive/remote-tier.js';
import { FindEpochEnd, FindOffset, ListProducers, OffsetQuery } from '../messages/partitions.js';
import type { Shard } from '../runtime/shard.js';
import type { Partition } from './partition.js';
import type { Partitions } from './partitions.js';

type Found = TimedOffset | null | Unavailable;

export function serveQueries(shard: Shard, partitions: Partitions): void {
  /** Every answer here can tell a client where the log ends, which a deposed leader does not know. */
  async function asLeader<Answer>(
    { group, currentLeaderEpoch }: { group: number; currentLeaderEpoch: number },
    answer: (partition: Partition) => Promise<Answer>,
  ): Promise<Answer | { errorCode: number }> {
    const partition = partitions.get(group);
    if (partition === undefined) return { errorCode: ErrorCode.notLeaderOrFollower };
    const errorCode = partition.checkLeader(currentLeaderEpoch);
    if (errorCode !== ErrorCode.none) return { errorCode };
    if (!(await partition.replica.confirmLeadership())) return { errorCode: partition.notLeaderError };
    try {
      const result = await answer(partition);
      return partition.replica.isRunning ? result : { errorCode: ErrorCode.notLeaderOrFollower };
    } catch (error) {
      if (error instanceof DamageError) return { errorCode: ErrorCode.kafkaStorageError };
      throw error;
    }
  }

  shard.handlers.onCall(FindOffset, (request) =>
    asLeader(request, async (partition) => {
      const found = await findOffset(partition, request.timestamp, partition.visibleEnd(request.committedOnly));
      return found === 'unavailable' ? { errorCode: ErrorCode.kafkaStorageError } : (found ?? {});
    }),
  );

  shard.handlers.onCall(FindEpochEnd, (request) =>
    asLeader(request, (partition) => findEpochEnd(partition, request.leaderEpoch)),
  );

  shard.handlers.onCall(ListProducers, (group) => {
    const known = partitions.get(group)?.producers.machine.state.producers;
    if (known === undefined) return { errorCode: ErrorCode.notLeaderOrFollower };
    const activeProducers = [...known.values()].map((producer) => ({
      producerId: producer.id,
      producerEpoch: producer.epoch,
      lastSequence: producer.recent.at(-1)?.lastSequence ?? -1,
      lastTimestamp: producer.lastTimestamp,
      coordinatorEpoch: producer.serial,
      currentTxnStartOffset: producer.transactionStart,
    }));
    return { activeProducers };
  });
}

async function findOffset(partition: Partition, timestamp: number, end: KafkaOffset): Promise<Found> {
  const { log, term, group } = partition.replica;
  const tier = partition.shard.remoteTier(group);
  const at = (offset: KafkaOffset): TimedOffset => ({ offset, timestamp: -1, leaderEpoch: log.epochAt(offset) });
  switch (timestamp) {
    case OffsetQuery.latest:
      return { ...at(end), leaderEpoch: term };
    case OffsetQuery.earliest:
      return at(log.kafkaStart);
    case OffsetQuery.earliestLocal:
      return at(log.localStart);
    case OffsetQuery.latestTiered:
      return tier === null || tier.endOffset <= log.kafkaStart ? null : at(advance(tier.endOffset, -1));
    case OffsetQuery.earliestPendingUpload:
      return tier === null ? null : at(later(tier.endOffset, log.kafkaStart));
  }
  const found = await searchByTime(partition, timestamp);
  return found !== null && found !== 'unavailable' && found.offset >= end ? null : found;
}

async function searchByTime({ replica, shard }: Partition, timestamp: number): Promise<Found> {
  const { log } = replica;
  const wantsMax = timestamp === OffsetQuery.maxTimestamp;
  // The local search goes first: whatever is evicted while it runs is then in the bucket for the second.
  const tieredBefore = log.localStart > log.kafkaStart;
  const here = await (wantsMax ? log.offsetOfMaxTimestamp() : log.offsetForTime(timestamp));
  const local = here && { offset: here.offset, timestamp: here.timestamp, leaderEpoch: here.term };
  if (!tieredBefore) return local;

  const tier = shard.remoteTier(replica.group);
  if (tier === null) return 'unavailable';
  const remote = await (wantsMax
    ? tier.offsetOfMaxTime(log.kafkaStart)
    : tier.offsetForTime(timestamp, log.kafkaStart));
  if (remote === null || remote === 'unavailable') return remote ?? local;
  return wantsMax && local !== null && local.timestamp > remote.timestamp ? local : remote;
}

async function findEpochEnd(
  { replica, shard }: Partition,
  epoch: number,
): Promise<{ errorCode?: number; leaderEpoch?: number; endOffset?: number }> {
  const { log } = replica;
  const local = log.epochEnd(epoch);
  if (local === null) return {};
  const tier = shard.remoteTier(replica.group);
  const mayBeRemote = tier !== null && log.localStart > log.kafkaStart && local.end <= log.localStart;
  const remote = mayBeRemote ? await tier.endOfEpoch(epoch) : null;
  if (remote === 'unavailable') return { errorCode: ErrorCode.kafkaStorageError };
  if (remote === null || remote.endOffset === null) return { leaderEpoch: local.epoch, endOffset: local.end };
  return { leaderEpoch: remote.epoch, endOffset: later(remote.endOffset, log.kafkaStart) };
}
