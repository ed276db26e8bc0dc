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

/** Gathers records, then puts them under a header. */
export class BatchBuilder {
  count = 0;
  private maxTimestamp = batch.NO_TIMESTAMP;
  private readonly body = new Writer();
  private readonly deltas = new Writer();

  constructor(private readonly baseTimestamp: number) {}

  /** `content` is the encoded key, value and headers. It must stay unchanged until `finish`. */
  add(offsetDelta: number, timestamp: number, content: Buffer): void {
    const { body, deltas } = this;
    deltas.reset().int8(0); // The attributes, which are unused.
    writeVarint(deltas, timestamp - this.baseTimestamp);
    writeVarint(deltas, offsetDelta);
    writeVarint(body, deltas.length + content.length);
    body.raw(deltas.buffer.subarray(0, deltas.length));
    body.raw(content);
    this.count++;
    this.maxTimestamp = Math.max(this.maxTimestamp, timestamp);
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
}

type Bytes = Buffer | string | null;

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

function writeBytes(writer: Writer, value: Bytes = null): void {
  const bytes = typeof value === 'string' ? Buffer.from(value) : value;
  writeVarint(writer, bytes === null ? -1 : bytes.length);
  if (bytes !== null) writer.raw(bytes);
}

function encodeContent({ key, value, headers = [] }: NewRecord, writer: Writer): Buffer {
  writeBytes(writer.reset(), key);
  writeBytes(writer, value);
  writeVarint(writer, headers.length);
  for (const header of headers) {
    writeBytes(writer, header.key);
    writeBytes(writer, header.value);
  }
  return writer.toBuffer();
}

export function buildBatch(options: NewBatch): Buffer {
  const { records, timestamp = batch.NO_TIMESTAMP } = options;
  const builder = new BatchBuilder(records[0]?.timestamp ?? timestamp);
  const writer = new Writer();
  for (const record of records)
    builder.add(builder.count, record.timestamp ?? timestamp, encodeContent(record, writer));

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
