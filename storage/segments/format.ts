import { codec, FORMAT_VERSION } from '../../ipc/codec/compile.js';
import { bool, bytes, type Decoded, int16, int32, int64, string, struct, uuid } from '../../ipc/codec/schema.js';
import { hiddenEntry, type Place, SEGMENT_HEADER_TYPE } from '../log/entry.js';
import type { LogIdentity } from '../log/types.js';
import { kafkaOffset, raftOffset } from '../offsets.js';

/** One directory holds them all, so that one flush makes any number of new names durable. */
export const SEGMENT_DIRECTORY = 'segments';

export const place = struct({ raft: raftOffset, kafka: kafkaOffset });

/** What a log's state says of each segment. */
export const segmentState = struct({
  name: string,
  base: place,
  end: place,
  size: int64,
  sealed: bool,
  /** Compaction wrote it, so it may have gaps. */
  compacted: bool,
  /** Compaction has seen its records below this offset. */
  cleanEnd: kafkaOffset,
  maxTimestamp: int64,
  abortCount: int32,
  createdMs: int64,
  modifiedMs: int64,
  /** How much of it the index file was last made to cover. */
  indexedBytes: int64,
  /** When compaction may next find a tombstone or marker to remove from it, or -1. */
  deleteHorizonMs: int64,
  /** The last part of a block, which the file of an open segment lacks. */
  tail: bytes,
});
export type SegmentState = Decoded<typeof segmentState>;

export const segmentHeaderCodec = codec(
  struct({ formatVersion: int16, compacted: bool, topic: string, topicId: uuid, partition: int32 }),
);

export function segmentHeader(identity: LogIdentity, base: Place, term: number, compacted: boolean): Buffer {
  const payload = segmentHeaderCodec.encode({ ...identity, formatVersion: FORMAT_VERSION, compacted });
  return hiddenEntry(SEGMENT_HEADER_TYPE, payload, term, base);
}

export function segmentName(group: number, base: Place, uniqueName: string): string {
  return `${group}-${String(base.kafka).padStart(20, '0')}-${uniqueName}`;
}

export function segmentPath(name: string): string {
  return `${SEGMENT_DIRECTORY}/${name}.log`;
}

export function indexPath(name: string): string {
  return `${SEGMENT_DIRECTORY}/${name}.index`;
}

export function parseFileName(file: string): { name: string; group: number; generation: number } | null {
  const match = /^((\d+)-\d{20}-(\d+)-[\d-]+)\.(?:log|index)$/.exec(file);
  return match && { name: match[1] as string, group: Number(match[2]), generation: Number(match[3]) };
}
