import { Compaction } from '../../storage/compaction/compaction.js';
import { type CompactionPolicy, type Plan, planCompaction } from '../../storage/compaction/plan.js';
import { earlier, KAFKA_ZERO } from '../../storage/offsets.js';
import { lastStableOffset } from '../partition/partitions.js';
import type { Replica } from '../replica/replica.js';
import type { Shard } from '../runtime/shard.js';
import { segmentsPassed } from './followers.js';

/** The key map never takes more than this share of the shard's cache size. */
const MAP_SHARE = 1 / 4;

/** Null unless the partition is compacted. An open segment that is overdue is sealed on the way. */
function plan(shard: Shard, replica: Replica): { plan: Plan; policy: CompactionPolicy } | null {
  const { log, partition } = replica;
  if (!replica.isRunning || !partition?.topic.settings['cleanup.policy'].includes('compact')) return null;
  const { settings } = partition.topic;
  const nowMs = shard.clock.now();
  const maxLagMs = settings['max.compaction.lag.ms'];
  const { active } = log.history;
  const holdsRecords = active !== null && active.kafka > active.base.kafka;
  if (holdsRecords && nowMs - active.createdMs >= Math.min(maxLagMs, settings['segment.ms'])) log.history.roll();

  const passed = log.segments[segmentsPassed(replica) - 1]?.kafka ?? KAFKA_ZERO;
  const policy = {
    minDirtyRatio: settings['min.cleanable.dirty.ratio'],
    minLagMs: settings['min.compaction.lag.ms'],
    maxLagMs,
    // The bucket keeps the records that a tombstone deletes, so the tombstone must stay too.
    deleteRetentionMs: shard.remoteTier(replica.group) === null ? settings['delete.retention.ms'] : null,
    limit: earlier(passed, lastStableOffset(shard, replica)),
  };
  const due = planCompaction(log, policy, nowMs);
  return due && { plan: due, policy };
}

/**
 * Compacts the partitions that are due, one at a time and the dirtiest first. Each replica compacts its own copy. One
 * that missed a tombstone is behind the others' compaction point, and so has its whole log replaced by theirs.
 */
export async function compactDue(shard: Shard, replicas: Iterable<Replica>): Promise<void> {
  const options = {
    pool: shard.pool,
    mapBytes: Math.min(
      shard.settings['log.cleaner.dedupe.buffer.size'] / shard.count,
      shard.sizes.cacheBytes * MAP_SHARE,
    ),
    isCancelled: () => shard.isStopping,
  };
  const due = [...replicas]
    .map((replica) => ({ replica, dirtyRatio: plan(shard, replica)?.plan.dirtyRatio ?? -1 }))
    .filter(({ dirtyRatio }) => dirtyRatio >= 0)
    .sort((a, b) => b.dirtyRatio - a.dirtyRatio);
  for (const { replica } of due) {
    const fresh = shard.isStopping ? null : plan(shard, replica);
    if (fresh) await new Compaction(replica.log, fresh.plan, fresh.policy, options).run();
  }
}
