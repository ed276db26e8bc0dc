import type { KafkaOffset } from '../../storage/offsets.js';
import type { Replica } from '../replica/replica.js';
import type { Shard } from '../runtime/shard.js';
import type { Partition } from './partition.js';

/** By group. */
export type Partitions = Map<number, Partition>;

const byShard = new WeakMap<Shard, Partitions>();

export function partitionsOf(shard: Shard): Partitions {
  const partitions = byShard.get(shard) ?? new Map();
  byShard.set(shard, partitions);
  return partitions;
}

/** Every transaction below this offset is decided. For a replica that has been closed, nothing is known to be. */
export function lastStableOffset(shard: Shard, replica: Replica): KafkaOffset {
  const partition = partitionsOf(shard).get(replica.group);
  return partition?.replica === replica ? partition.lastStableOffset : replica.log.kafkaStart;
}
