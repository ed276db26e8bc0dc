/**
 * A log is a run of entries. A data entry is a Kafka record batch. A hidden entry, which clients never see, starts
 * with the same five fields, so one loop walks both. docs/on-disk-format.md has the layout.
 */
import { crc32c } from '@node-rs/crc32';
import { copyInto, readInt64, writeInt32, writeInt64 } from '../../ipc/codec/bytes.js';
import { advance, asKafka, type KafkaOffset, RAFT_ZERO, type RaftOffset } from '../offsets.js';

const LENGTH_AT = 8;
const TERM_AT = 12;
const MAGIC_AT = 16;
const CHECKSUM_AT = 17;
const TYPE_AT = 21;
const RAFT_OFFSET_AT = 22;
const LAST_OFFSET_DELTA_AT = 23;
const MAX_TIMESTAMP_AT = 35;

const DATA_MAGIC = 2;
const HIDDEN_MAGIC = 0x4d;

/** An entry's own checksum covers everything after this many bytes. */
export const PREFIX_BYTES = 21;
export const HIDDEN_HEADER_BYTES = 30;
export const DATA_HEADER_BYTES = 61;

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
  return TERM_AT + buffer.readInt32BE(at + LENGTH_AT);
}

export function entryTerm(buffer: Buffer, at: number): number {
  return buffer.readInt32BE(at + TERM_AT);
}

export function isHidden(buffer: Buffer, at: number): boolean {
  return buffer[at + MAGIC_AT] === HIDDEN_MAGIC;
}

export function entryType(buffer: Buffer, at: number): number {
  return isHidden(buffer, at) ? buffer.readUInt8(at + TYPE_AT) : DATA_TYPE;
}

/** How many Raft offsets the entry takes. */
export function entrySpan(buffer: Buffer, at: number): number {
  if (isHidden(buffer, at)) return buffer[at + TYPE_AT] === SEGMENT_HEADER_TYPE ? 0 : 1;
  return buffer.readInt32BE(at + LAST_OFFSET_DELTA_AT) + 1;
}

/** A batch's first offset. For a hidden entry, the offset of the next record. */
export function entryKafkaOffset(buffer: Buffer, at: number): KafkaOffset {
  return asKafka(readInt64(buffer, at));
}

export function entryKafkaEnd(buffer: Buffer, at: number): KafkaOffset {
  return advance(entryKafkaOffset(buffer, at), isHidden(buffer, at) ? 0 : entrySpan(buffer, at));
}

export function hiddenRaftOffset(buffer: Buffer, at: number): RaftOffset {
  return advance(RAFT_ZERO, readInt64(buffer, at + RAFT_OFFSET_AT));
}

/** -1 for a hidden entry. */
export function entryMaxTimestamp(buffer: Buffer, at: number): number {
  return isHidden(buffer, at) ? -1 : readInt64(buffer, at + MAX_TIMESTAMP_AT);
}

export function entryChecksum(buffer: Buffer, at: number): number {
  return buffer.readUInt32BE(at + CHECKSUM_AT);
}

/** Whether a known kind of entry starts at `at` and fits in `room` bytes. Reads only the prefix. */
export function isFramed(buffer: Buffer, at: number, room: number): boolean {
  if (room < HIDDEN_HEADER_BYTES) return false;
  const size = entrySize(buffer, at);
  if (size > room) return false;
  if (isHidden(buffer, at)) return size >= HIDDEN_HEADER_BYTES;
  return buffer[at + MAGIC_AT] === DATA_MAGIC && size >= DATA_HEADER_BYTES;
}

/** Whether the entry at `at` ends by `end` and matches its checksum. */
export function isIntact(buffer: Buffer, at: number, end: number): boolean {
  if (!isFramed(buffer, at, end - at)) return false;
  const checksum = crc32c(buffer.subarray(at + PREFIX_BYTES, at + entrySize(buffer, at)));
  return checksum === entryChecksum(buffer, at) && (isHidden(buffer, at) || entrySpan(buffer, at) > 0);
}

/** Sets the two fields that the checksum leaves out. */
export function stamp(entry: Buffer, offset: KafkaOffset, term: number): void {
  writeInt64(entry, offset, 0);
  writeInt32(entry, term, TERM_AT);
}

export interface Place {
  readonly raft: RaftOffset;
  readonly kafka: KafkaOffset;
}

export function hiddenEntry(type: number, payload: Uint8Array, term: number, place: Place): Buffer {
  const entry = Buffer.allocUnsafe(HIDDEN_HEADER_BYTES + payload.length);
  stamp(entry, place.kafka, term);
  writeInt32(entry, entry.length - TERM_AT, LENGTH_AT);
  entry[MAGIC_AT] = HIDDEN_MAGIC;
  entry[TYPE_AT] = type;
  writeInt64(entry, place.raft, RAFT_OFFSET_AT);
  copyInto(entry, HIDDEN_HEADER_BYTES, payload);
  writeInt32(entry, crc32c(entry.subarray(PREFIX_BYTES)), CHECKSUM_AT);
  return entry;
}
