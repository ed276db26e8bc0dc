/**
 * The header of a record batch in Kafka's format 2. Every accessor takes the buffer and the position of the batch in
 * it, so that walking a page makes no views. The caller has checked that the header lies within the buffer.
 */
import { crc32c } from '@node-rs/crc32';
import { writeInt32, writeInt64 } from '../codec/bytes.js';

/** Where each field starts. */
export const Field = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
} as const;

export const BATCH_HEADER_BYTES = 61;
/** The base offset and the length field, which the length does not count. */
export const BATCH_PREFIX_BYTES = 12;
export const BATCH_MAGIC = 2;
export const NO_TIMESTAMP = -1;
export const NO_PRODUCER_ID = -1;
export const NO_PRODUCER_EPOCH = -1;
export const NO_SEQUENCE = -1;

export const Attribute = {
  compression: 0x07,
  logAppendTime: 0x08,
  transactional: 0x10,
  control: 0x20,
  /** The base timestamp is the time after which compaction may drop the batch's tombstones or its marker. */
  deleteHorizon: 0x40,
} as const;

export const Compression = { none: 0, gzip: 1, snappy: 2, lz4: 3, zstd: 4 } as const;
export type CompressionName = keyof typeof Compression;

// Buffer's own readers check their arguments on every call, which shows at a dozen fields a batch.
function int16At(buffer: Buffer, at: number): number {
  return (((buffer[at] as number) << 24) >> 16) | (buffer[at + 1] as number);
}

function int32At(buffer: Buffer, at: number): number {
  return (int16At(buffer, at) << 16) | ((buffer[at + 2] as number) << 8) | (buffer[at + 3] as number);
}

function int64At(buffer: Buffer, at: number): number {
  return int32At(buffer, at) * 2 ** 32 + (int32At(buffer, at + 4) >>> 0);
}

/** The whole size of the batch. Only its first BATCH_PREFIX_BYTES need be present. */
export function batchBytes(buffer: Buffer, at = 0): number {
  return int32At(buffer, at + Field.length) + BATCH_PREFIX_BYTES;
}

export function baseOffset(buffer: Buffer, at = 0): number {
  return int64At(buffer, at + Field.baseOffset);
}

/** How many offsets the batch covers. After compaction it holds fewer records than that. */
export function offsetCount(buffer: Buffer, at = 0): number {
  return int32At(buffer, at + Field.lastOffsetDelta) + 1;
}

/** The offset after the batch's last. */
export function endOffset(buffer: Buffer, at = 0): number {
  return baseOffset(buffer, at) + offsetCount(buffer, at);
}

export function leaderEpoch(buffer: Buffer, at = 0): number {
  return int32At(buffer, at + Field.leaderEpoch);
}

export function magic(buffer: Buffer, at = 0): number {
  return buffer[at + Field.magic] as number;
}

export function attributes(buffer: Buffer, at = 0): number {
  return int16At(buffer, at + Field.attributes);
}

export function compression(buffer: Buffer, at = 0): number {
  return attributes(buffer, at) & Attribute.compression;
}

export function hasLogAppendTime(buffer: Buffer, at = 0): boolean {
  return (attributes(buffer, at) & Attribute.logAppendTime) !== 0;
}

export function isTransactional(buffer: Buffer, at = 0): boolean {
  return (attributes(buffer, at) & Attribute.transactional) !== 0;
}

export function isControl(buffer: Buffer, at = 0): boolean {
  return (attributes(buffer, at) & Attribute.control) !== 0;
}

export function hasDeleteHorizon(buffer: Buffer, at = 0): boolean {
  return (attributes(buffer, at) & Attribute.deleteHorizon) !== 0;
}

export function baseTimestamp(buffer: Buffer, at = 0): number {
  return int64At(buffer, at + Field.baseTimestamp);
}

/** True of every stored batch, since validation derives it from the records. */
export function maxTimestamp(buffer: Buffer, at = 0): number {
  return int64At(buffer, at + Field.maxTimestamp);
}

export function producerId(buffer: Buffer, at = 0): number {
  return int64At(buffer, at + Field.producerId);
}

export function producerEpoch(buffer: Buffer, at = 0): number {
  return int16At(buffer, at + Field.producerEpoch);
}

export function baseSequence(buffer: Buffer, at = 0): number {
  return int32At(buffer, at + Field.baseSequence);
}

export function recordCount(buffer: Buffer, at = 0): number {
  return int32At(buffer, at + Field.recordCount);
}

/** Gives a batch its place in a log. The checksum covers neither field. */
export function stampBatch(buffer: Buffer, at: number, offset: number, epoch: number): void {
  writeInt64(buffer, offset, at + Field.baseOffset);
  writeInt32(buffer, epoch, at + Field.leaderEpoch);
}

function checksum(buffer: Buffer, at: number): number {
  const start = buffer.byteOffset + at + Field.attributes;
  return crc32c(new Uint8Array(buffer.buffer, start, batchBytes(buffer, at) - Field.attributes));
}

/** The caller has checked that the whole batch lies within the buffer. */
export function hasValidChecksum(buffer: Buffer, at = 0): boolean {
  return checksum(buffer, at) === int32At(buffer, at + Field.crc) >>> 0;
}

export function sealBatch(buffer: Buffer, at = 0): void {
  writeInt32(buffer, checksum(buffer, at), at + Field.crc);
}

/** Whether a whole, undamaged batch starts at `at` and ends by `end`. Any bytes are safe to ask about. */
export function isIntactBatch(buffer: Buffer, at = 0, end = buffer.length): boolean {
  if (end - at < BATCH_HEADER_BYTES) return false;
  const size = batchBytes(buffer, at);
  return (
    size >= BATCH_HEADER_BYTES && size <= end - at && magic(buffer, at) === BATCH_MAGIC && hasValidChecksum(buffer, at)
  );
}
