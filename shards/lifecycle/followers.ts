import type { Replica } from '../replica/replica.js';

/**
 * How many of the log's first segments its followers in sync have passed. Removing or compacting any later one would
 * be safe, but would cost such a follower a copy of the whole log.
 */
export function segmentsPassed({ log, raft }: Replica): number {
  const slowest = Math.min(...raft.followers.filter(({ inSync }) => inSync).map(({ match }) => match));
  const count = log.segments.findIndex((segment) => !segment.sealed || segment.raft > slowest);
  return count < 0 ? log.segments.length : count;
}
