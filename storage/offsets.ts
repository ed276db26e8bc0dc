import assert from 'node:assert';
import { branded } from '../ipc/codec/schema.js';

declare const space: unique symbol;

/** Counts every record of a log and each of Raft's own entries and state-machine commands. */
export type RaftOffset = number & { readonly [space]: 'raft' };
/** Counts records only. Clients see no other offsets. */
export type KafkaOffset = number & { readonly [space]: 'kafka' };

export const raftOffset = branded<RaftOffset>();
export const kafkaOffset = branded<KafkaOffset>();

export const RAFT_ZERO = 0 as RaftOffset;
export const KAFKA_ZERO = 0 as KafkaOffset;

export function advance<Offset extends RaftOffset | KafkaOffset>(offset: Offset, count: number): Offset {
  return (offset + count) as Offset;
}

export function earlier<Offset extends RaftOffset | KafkaOffset>(a: Offset, b: Offset): Offset {
  return a < b ? a : b;
}

export function later<Offset extends RaftOffset | KafkaOffset>(a: Offset, b: Offset): Offset {
  return a > b ? a : b;
}

/** For an offset that a client sent or that stands in a record batch. */
export function asKafka(offset: number & { readonly [space]?: 'kafka' }): KafkaOffset {
  return offset as KafkaOffset;
}

export function toKafka(offset: RaftOffset, hiddenBefore: number): KafkaOffset {
  assert(hiddenBefore >= 0 && hiddenBefore <= offset);
  return (offset - hiddenBefore) as KafkaOffset;
}

export function toRaft(offset: KafkaOffset, hiddenBefore: number): RaftOffset {
  assert(hiddenBefore >= 0);
  return (offset + hiddenBefore) as RaftOffset;
}
