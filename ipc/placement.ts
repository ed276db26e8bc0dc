export const CONTROLLER_GROUP = 0;

const GOLDEN_RATIO = 0.6180339887498949;

/**
 * The shard that holds Raft group `group` on a node with `shardCount` shards. Multiples of the golden ratio spread
 * evenly at any stride, whereas a remainder would put every third group, and so all of one node's leaders, together.
 */
export function shardOf(group: number, shardCount: number): number {
  return Math.floor(((group * GOLDEN_RATIO) % 1) * shardCount);
}
