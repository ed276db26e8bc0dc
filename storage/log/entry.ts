/**
 * A log is a run of entries. A data entry is a Kafka record batch. A hidden entry, which clients never see, starts
 * with the same five fields, so one loop walks both. docs/on-disk-format.md has the layout.
 */
import { copyInto, readInt64, writeInt32, writeInt64 } from '../../ipc/codec/bytes.js';
import {
  BATCH_HEADER_BYTES,
  BATCH_MAGIC,
  BATCH_PREFIX_BYTES,
  baseOffset,
  batchBytes,
  Field,
  hasValidChecksum,
  leaderEpoch,
  maxTimestamp,
  NO_TIMESTAMP,
  offsetCount,
  sealBatch,
  stampBatch,
} from '../../ipc/records/batch.js';
import { advance, asKafka, type KafkaOffset, RAFT_ZERO, type RaftOffset } from '../offsets.js';

const TYPE_AT = 21;
const RAFT_OFFSET_AT = 22;
const HIDDEN_MAGIC = 0x4d;

/** An entry's own checksum covers everything after this many bytes. */
export const PREFIX_BYTES = Field.attributes;
export const HIDDEN_HEADER_BYTES = 30;

export const DATA_TYPE = 0;
/** Opens a segment, and takes no offset. Types 1 to 63 belong to Raft and the state machines. */
export const SEGMENT_HEADER_TYPE = 255;

/** `bytes` and `payload` are views of memory that is reused: copy what must outlive this turn of the event loop. */
export interface Entry {
  readonly offset: RaftOffset;
  readonly end: RaftOffset;
  readonly term: number;
  readonly type: number;
  /** The whole entry. */
  readonly bytes: Buffer;
  /** What a hidden entry carries. For a data entry, the whole batch. */
  readonly payload: Buffer;
}

export function entrySize(buffer: Buffer, at: number): number {
  return batchBytes(buffer, at);
}

export function entryTerm(buffer: Buffer, at: number): number {
  return leaderEpoch(buffer, at);
}

export function isHidden(buffer: Buffer, at: number): boolean {
  return buffer[at + Field.magic] === HIDDEN_MAGIC;
}

export function entryType(buffer: Buffer, at: number): number {
  return isHidden(buffer, at) ? buffer.readUInt8(at + TYPE_AT) : DATA_TYPE;
}

/** How many Raft offsets the entry takes. */
export function entrySpan(buffer: Buffer, at: number): number {
  if (isHidden(buffer, at)) return buffer[at + TYPE_AT] === SEGMENT_HEADER_TYPE ? 0 : 1;
  return offsetCount(buffer, at);
}

/** A batch's first offset. For a hidden entry, the offset of the next record. */
export function entryKafkaOffset(buffer: Buffer, at: number): KafkaOffset {
  return asKafka(baseOffset(buffer, at));
}

export function entryKafkaEnd(buffer: Buffer, at: number): KafkaOffset {
  return advance(entryKafkaOffset(buffer, at), isHidden(buffer, at) ? 0 : entrySpan(buffer, at));
}

export function hiddenRaftOffset(buffer: Buffer, at: number): RaftOffset {
  return advance(RAFT_ZERO, readInt64(buffer, at + RAFT_OFFSET_AT));
}

export function entryMaxTimestamp(buffer: Buffer, at: number): number {
  return isHidden(buffer, at) ? NO_TIMESTAMP : maxTimestamp(buffer, at);
}

export function entryChecksum(buffer: Buffer, at: number): number {
  return buffer.readUInt32BE(at + Field.crc);
}

/** Whether a known kind of entry starts at `at` and fits in `room` bytes. Reads only the prefix. */
export function isFramed(buffer: Buffer, at: number, room: number): boolean {
  if (room < HIDDEN_HEADER_BYTES) return false;
  const size = entrySize(buffer, at);
  if (size > room) return false;
  if (isHidden(buffer, at)) return size >= HIDDEN_HEADER_BYTES;
  return buffer[at + Field.magic] === BATCH_MAGIC && size >= BATCH_HEADER_BYTES;
}

/** Whether the entry at `at` ends by `end` and matches its checksum. */
export function isIntact(buffer: Buffer, at: number, end: number): boolean {
  if (!isFramed(buffer, at, end - at) || !hasValidChecksum(buffer, at)) return false;
  return isHidden(buffer, at) || entrySpan(buffer, at) > 0;
}

/** One point of a log, in both offset spaces. */
export interface Place {
  readonly raft: RaftOffset;
  readonly kafka: KafkaOffset;
}

export function hiddenEntry(type: number, payload: Uint8Array, term: number, place: Place): Buffer {
  const entry = Buffer.allocUnsafe(HIDDEN_HEADER_BYTES + payload.length);
  stampBatch(entry, 0, place.kafka, term);
  writeInt32(entry, entry.length - BATCH_PREFIX_BYTES, Field.length);
  entry[Field.magic] = HIDDEN_MAGIC;
  entry[TYPE_AT] = type;
  writeInt64(entry, place.raft, RAFT_OFFSET_AT);
  copyInto(entry, HIDDEN_HEADER_BYTES, payload);
  sealBatch(entry);
  return entry;
}

/** The Raft offset after an entry that comes next after `place`. Only across a compacted gap is it a lower bound. */
export function raftEndAfter(place: Place, buffer: Buffer, at: number): RaftOffset {
  if (isHidden(buffer, at)) return advance(hiddenRaftOffset(buffer, at), entrySpan(buffer, at));
  return advance(place.raft, entryKafkaEnd(buffer, at) - place.kafka);
}

/** Whether the entry's offsets fit after `place`. Only compaction leaves gaps. */
export function follows(place: Place, buffer: Buffer, at: number, allowGap: boolean): boolean {
  const gap = entryKafkaOffset(buffer, at) - place.kafka;
  if (allowGap) return gap >= 0;
  return gap === 0 && (!isHidden(buffer, at) || hiddenRaftOffset(buffer, at) === place.raft);
}
