import type { Replica } from '../replica/replica.js';

/**
 * How many of the log's first segments its followers have passed, of those in sync or just given a copy of the whole
 * log. Removing or compacting any later one would be safe, but would cost such a follower another copy.
 */
export function segmentsPassed({ log, raft }: Replica): number {
  const nowMs = raft.effects.nowMs();
  const awaited = raft.followers.filter(
    ({ inSync, reachable, keptUntilMs }) => inSync || (reachable && nowMs < keptUntilMs),
  );
  const slowest = Math.min(...awaited.map(({ match, copiedEnd }) => Math.max(match, copiedEnd)));
  const count = log.segments.findIndex((segment) => !segment.sealed || segment.raft > slowest);
  return count < 0 ? log.segments.length : count;
}
