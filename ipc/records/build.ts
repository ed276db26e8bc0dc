import { copyInto, writeInt32, writeInt64 } from '../codec/bytes.js';
import { Writer } from '../codec/writer.js';
import * as batch from './batch.js';
import { deflate } from './compression.js';

const { Attribute, Field } = batch;

/** Writes a zigzag varint without doubling the value, which would lose its sign beyond 2^52. */
function writeVarint(writer: Writer, value: number): void {
  let rest = value < 0 ? -value - 1 : value;
  let byte = (rest % 64) * 2 + (value < 0 ? 1 : 0);
  for (rest = Math.floor(rest / 64); rest > 0; rest = Math.floor(rest / 128)) {
    writer.int8(byte | 0x80);
    byte = rest % 128;
  }
  writer.int8(byte);
}

function varintBytes(value: number): number {
  let bytes = 1;
  for (let rest = value < 0 ? -value - 1 : value; rest >= 64; rest /= 128) bytes++;
  return bytes;
}

type Bytes = Buffer | string | null;

/** -1 for null. */
function lengthOf(value: Bytes = null): number {
  return value === null ? -1 : Buffer.byteLength(value);
}

function fieldBytes(length: number): number {
  return varintBytes(length) + Math.max(length, 0);
}

function writeField(writer: Writer, value: Bytes = null, length = lengthOf(value)): void {
  writeVarint(writer, length);
  if (typeof value === 'string') {
    const at = writer.reserve(length);
    writer.buffer.write(value, at);
  } else if (value !== null) writer.raw(value);
}

const NO_HEADERS: NonNullable<NewRecord['headers']> = [];

/** Gathers records, then puts them under a header. Buffers that it is given must stay unchanged until `finish`. */
export class BatchBuilder {
  count = 0;
  private maxTimestamp = batch.NO_TIMESTAMP;
  private readonly body = new Writer();

  constructor(private readonly baseTimestamp: number) {}

  /** `content` is the encoded key, value and headers. */
  add(offsetDelta: number, timestamp: number, content: Buffer): void {
    this.begin(offsetDelta, timestamp, content.length);
    this.body.raw(content);
  }

  /** Adds a record at the next offset, without an allocation of its own. */
  append({ key, value, headers = NO_HEADERS }: NewRecord, timestamp: number): void {
    const { body } = this;
    const keyBytes = lengthOf(key);
    const valueBytes = lengthOf(value);
    let contentBytes = fieldBytes(keyBytes) + fieldBytes(valueBytes) + varintBytes(headers.length);
    for (const header of headers) contentBytes += fieldBytes(lengthOf(header.key)) + fieldBytes(lengthOf(header.value));
    this.begin(this.count, timestamp, contentBytes);
    writeField(body, key, keyBytes);
    writeField(body, value, valueBytes);
    writeVarint(body, headers.length);
    for (const header of headers) {
      writeField(body, header.key);
      writeField(body, header.value);
    }
  }

  /** Takes the offsets, the epoch and the producer's fields from `header`, and its time too if there is no record. */
  finish(header: Buffer, attributes: number): Buffer {
    const compression = this.count === 0 ? batch.Compression.none : attributes & Attribute.compression;
    const body = deflate(compression, this.body.toBuffer());
    const whole = Buffer.allocUnsafe(batch.BATCH_HEADER_BYTES + body.length);
    header.copy(whole, 0, 0, batch.BATCH_HEADER_BYTES);
    copyInto(whole, batch.BATCH_HEADER_BYTES, body);
    writeInt32(whole, whole.length - batch.BATCH_PREFIX_BYTES, Field.length);
    whole.writeInt16BE((attributes & ~Attribute.compression) | compression, Field.attributes);
    writeInt64(whole, this.baseTimestamp, Field.baseTimestamp);
    if (this.count > 0) writeInt64(whole, this.maxTimestamp, Field.maxTimestamp);
    writeInt32(whole, this.count, Field.recordCount);
    batch.sealBatch(whole);
    return whole;
  }

  private begin(offsetDelta: number, timestamp: number, contentBytes: number): void {
    const { body } = this;
    const timestampDelta = timestamp - this.baseTimestamp;
    writeVarint(body, 1 + varintBytes(timestampDelta) + varintBytes(offsetDelta) + contentBytes);
    body.int8(0); // The attributes, which are unused.
    writeVarint(body, timestampDelta);
    writeVarint(body, offsetDelta);
    this.count++;
    this.maxTimestamp = Math.max(this.maxTimestamp, timestamp);
  }
}

export interface NewRecord {
  readonly key?: Bytes;
  readonly value?: Bytes;
  readonly headers?: readonly { readonly key: string; readonly value: Bytes }[];
  /** Defaults to the batch's. */
  readonly timestamp?: number;
}

export interface NewBatch {
  readonly records: readonly NewRecord[];
  /** For records that have none of their own. Defaults to no timestamp. */
  readonly timestamp?: number;
  readonly compression?: batch.CompressionName;
  readonly baseOffset?: number;
  readonly leaderEpoch?: number;
  readonly producerId?: number;
  readonly producerEpoch?: number;
  readonly baseSequence?: number;
  readonly transactional?: boolean;
  readonly control?: boolean;
}

export function buildBatch(options: NewBatch): Buffer {
  const { records, timestamp = batch.NO_TIMESTAMP } = options;
  const builder = new BatchBuilder(records[0]?.timestamp ?? timestamp);
  for (const record of records) builder.append(record, record.timestamp ?? timestamp);

  const header = Buffer.alloc(batch.BATCH_HEADER_BYTES);
  batch.stampBatch(header, 0, options.baseOffset ?? 0, options.leaderEpoch ?? -1);
  header[Field.magic] = batch.BATCH_MAGIC;
  writeInt32(header, records.length - 1, Field.lastOffsetDelta);
  writeInt64(header, options.producerId ?? batch.NO_PRODUCER_ID, Field.producerId);
  header.writeInt16BE(options.producerEpoch ?? batch.NO_PRODUCER_EPOCH, Field.producerEpoch);
  writeInt32(header, options.baseSequence ?? batch.NO_SEQUENCE, Field.baseSequence);
  const flags = (options.transactional ? Attribute.transactional : 0) | (options.control ? Attribute.control : 0);
  return builder.finish(header, flags | batch.Compression[options.compression ?? 'none']);
}
