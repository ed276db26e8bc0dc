/** The topics whose partitions are the coordinators' Raft groups. */

export const OFFSETS_TOPIC = '__consumer_offsets';
export const TRANSACTIONS_TOPIC = '__transaction_state';

/** The broker settings that shape each one. */
export const INTERNAL_TOPICS = {
  [OFFSETS_TOPIC]: { partitions: 'offsets.topic.num.partitions', replicas: 'offsets.topic.replication.factor' },
  [TRANSACTIONS_TOPIC]: {
    partitions: 'transaction.state.log.num.partitions',
    replicas: 'transaction.state.log.replication.factor',
  },
} as const;

export type InternalTopic = keyof typeof INTERNAL_TOPICS;

export function isInternalTopic(name: string): name is InternalTopic {
  return Object.hasOwn(INTERNAL_TOPICS, name);
}

/** Java's string hash, so that a group or transactional id lands in the partition that Kafka's tools expect. */
export function partitionIndexFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) | 0;
  return (Math.abs(hash) & 0x7fffffff) % partitionCount;
}
