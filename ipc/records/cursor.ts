import { EMPTY } from '../codec/bytes.js';
import { DecodeError } from '../codec/reader.js';
import * as batch from './batch.js';
import { inflate } from './compression.js';

/** Java consumers fail on longer varints. */
const MOST_INT_BYTES = 5;
const MOST_LONG_BYTES = 10;

export interface RecordHeader {
  readonly key: string;
  readonly value: Buffer | null;
}

/**
 * Walks the records of one batch after another, checking their structure and allocating nothing for each. Its fields
 * describe the current record. The views that it gives live as long as the batch's buffer.
 */
export class RecordCursor {
  /** The position of the current record in its batch, from 0. */
  index = -1;
  offset = 0;
  timestamp = 0;
  /** -1 for a null key. */
  keyBytes = -1;
  /** -1 for a null value. */
  valueBytes = -1;

  private data: Buffer = EMPTY;
  private position = 0;
  private end = 0;
  private count = 0;
  private baseOffset = 0;
  private baseTimestamp = 0;
  private hasLogAppendTime = false;
  private contentAt = 0;
  private keyAt = 0;
  private valueAt = 0;

  /** Starts before the first record of the whole batch at `at`. Throws a DecodeError if it does not inflate. */
  open(buffer: Buffer, at = 0): this {
    const compression = batch.compression(buffer, at);
    this.data = buffer;
    this.position = at + batch.BATCH_HEADER_BYTES;
    this.end = at + batch.batchBytes(buffer, at);
    this.count = batch.recordCount(buffer, at);
    if (compression !== batch.Compression.none && this.count > 0) {
      this.data = inflate(compression, buffer.subarray(this.position, this.end));
      this.position = 0;
      this.end = this.data.length;
    }
    this.index = -1;
    this.baseOffset = batch.baseOffset(buffer, at);
    this.hasLogAppendTime = batch.hasLogAppendTime(buffer, at);
    this.baseTimestamp = this.hasLogAppendTime ? batch.maxTimestamp(buffer, at) : batch.baseTimestamp(buffer, at);
    return this;
  }

  /** Moves to the next record, if there is one. Throws a DecodeError if it is malformed or the count is wrong. */
  next(): boolean {
    if (this.index + 1 >= this.count) {
      if (this.position !== this.end) throw new DecodeError(`bytes follow the batch's ${this.count} records`);
      this.data = EMPTY;
      return false;
    }
    this.index++;
    const recordBytes = this.varint();
    const recordEnd = this.position + recordBytes;
    if (recordEnd > this.end) throw new DecodeError(`record ${this.index} runs past the end of the batch`);
    this.position++; // The attributes, which are unused.
    const timestampDelta = this.varint(MOST_LONG_BYTES);
    this.timestamp = this.hasLogAppendTime ? this.baseTimestamp : this.baseTimestamp + timestampDelta;
    this.offset = this.baseOffset + this.varint();
    this.contentAt = this.position;
    this.keyBytes = this.length(-1);
    this.keyAt = this.skip(this.keyBytes);
    this.valueBytes = this.length(-1);
    this.valueAt = this.skip(this.valueBytes);
    for (let headers = this.length(0); headers > 0; headers--) {
      this.skip(this.length(0));
      this.skip(this.length(-1));
    }
    if (this.position !== recordEnd) throw new DecodeError(`record ${this.index} is not as long as it says`);
    return true;
  }

  key(): Buffer | null {
    return this.view(this.keyAt, this.keyBytes);
  }

  value(): Buffer | null {
    return this.view(this.valueAt, this.valueBytes);
  }

  /** The first `most` of them. */
  headers(most = Infinity): RecordHeader[] {
    const recordEnd = this.position;
    this.position = this.valueAt + Math.max(this.valueBytes, 0);
    const headers: RecordHeader[] = [];
    for (let left = Math.min(this.varint(), most); left > 0; left--) {
      const key = this.data.toString('utf8', this.skip(this.varint()), this.position);
      const valueBytes = this.varint();
      headers.push({ key, value: this.view(this.skip(valueBytes), valueBytes) });
    }
    this.position = recordEnd;
    return headers;
  }

  /** The key, value and headers as they are encoded, for moving a record to another batch. */
  content(): Buffer {
    return this.data.subarray(this.contentAt, this.position);
  }

  private view(at: number, bytes: number): Buffer | null {
    return bytes < 0 ? null : this.data.subarray(at, at + bytes);
  }

  /** Going past the end is caught by the next `varint` or by the check of the record's length. */
  private skip(bytes: number): number {
    const at = this.position;
    if (bytes > 0) this.position = at + bytes;
    return at;
  }

  private length(least: number): number {
    const length = this.varint();
    if (length < least || length > this.end) throw new DecodeError(`record ${this.index} has a length of ${length}`);
    return length;
  }

  /** A zigzag varint. One and two bytes, the usual sizes, stay in integer arithmetic. */
  private varint(mostBytes = MOST_INT_BYTES): number {
    const { data, position } = this;
    if (position + 1 >= this.end) return this.longVarint(mostBytes);
    let zigzag = data[position] as number;
    if (zigzag < 0x80) {
      this.position = position + 1;
    } else {
      const second = data[position + 1] as number;
      if (second >= 0x80) return this.longVarint(mostBytes);
      zigzag = (zigzag & 0x7f) | (second << 7);
      this.position = position + 2;
    }
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  private longVarint(mostBytes: number): number {
    const isNegative = ((this.data[this.position] as number) & 1) === 1;
    let magnitude = 0;
    for (let index = 0, scale = 64; index < mostBytes && this.position < this.end; index++) {
      const byte = this.data[this.position++] as number;
      if (index === 0) {
        magnitude = (byte & 0x7f) >> 1;
      } else {
        magnitude += (byte & 0x7f) * scale;
        scale *= 128;
      }
      if (byte < 0x80) return isNegative ? -magnitude - 1 : magnitude;
    }
    throw new DecodeError(`record ${this.index} is cut short or holds an endless number`);
  }
}
