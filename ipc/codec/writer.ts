import { noteGarbage } from '../garbage.js';
import { copyInto, writeInt32, writeInt64 } from './bytes.js';

/** Buffers of this size or more are referred to, not copied, until the message reaches its destination. */
const SPLICE_BYTES = 1024;
const INITIAL_BYTES = 256;
const RETAINED_BYTES = 1 << 20;

/** Builds one message. Large buffers given to `raw` must stay unchanged until the message is taken out. */
export class Writer {
  buffer: Buffer = Buffer.allocUnsafe(INITIAL_BYTES);
  position = 0;
  private readonly splices: { at: number; piece: Buffer }[] = [];
  private splicedBytes = 0;

  get length(): number {
    return this.position + this.splicedBytes;
  }

  reset(): this {
    if (this.buffer.length > RETAINED_BYTES) this.buffer = Buffer.allocUnsafe(INITIAL_BYTES);
    if (this.splicedBytes > 0) this.splices.length = 0;
    this.position = 0;
    this.splicedBytes = 0;
    return this;
  }

  /** Makes room for `length` bytes and returns where they start. It may replace `buffer`. */
  reserve(length: number): number {
    const at = this.position;
    this.position = at + length;
    if (this.position > this.buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.position, this.buffer.length * 2));
      this.buffer.copy(larger, 0, 0, at);
      this.buffer = larger;
    }
    return at;
  }

  bool(value: boolean): void {
    this.int8(value ? 1 : 0);
  }

  int8(value: number): void {
    const at = this.reserve(1);
    this.buffer[at] = value;
  }

  int16(value: number): void {
    const at = this.reserve(2);
    this.buffer[at] = value >>> 8;
    this.buffer[at + 1] = value;
  }

  int32(value: number): void {
    const at = this.reserve(4);
    writeInt32(this.buffer, value, at);
  }

  int64(value: number): void {
    const at = this.reserve(8);
    writeInt64(this.buffer, value, at);
  }

  float64(value: number): void {
    const at = this.reserve(8);
    this.buffer.writeDoubleBE(value, at);
  }

  uuid(value: string): void {
    const at = this.reserve(16);
    if (this.buffer.write(value, at, 16, 'base64url') !== 16) throw new RangeError(`"${value}" is not a UUID`);
  }

  uvarint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.int8(rest | 0x80);
    this.int8(rest);
  }

  /** A string behind its length: a varint when `compact`, else Kafka's classic int16. */
  text(value: string, compact: boolean): void {
    const length = Buffer.byteLength(value);
    if (compact) this.uvarint(length + 1);
    else if (length <= 0x7fff) this.int16(length);
    else throw new RangeError(`a string of ${length} bytes does not fit this message version`);
    const at = this.reserve(length);
    if (length > 32 || length !== value.length) this.buffer.write(value, at);
    else for (let i = 0; i < length; i++) this.buffer[at + i] = value.charCodeAt(i);
  }

  /** Bytes behind their length: a varint when `compact`, else an int32. */
  blob(value: Buffer | readonly Buffer[], compact: boolean): void {
    const single = value instanceof Uint8Array;
    const length = single ? value.length : value.reduce((sum, piece) => sum + piece.length, 0);
    if (compact) this.uvarint(length + 1);
    else this.int32(length);
    if (single) this.raw(value);
    else for (const piece of value) this.raw(piece);
  }

  raw(piece: Buffer): void {
    if (piece.length >= SPLICE_BYTES) {
      this.splices.push({ at: this.position, piece });
      this.splicedBytes += piece.length;
    } else {
      const at = this.reserve(piece.length);
      copyInto(this.buffer, at, piece);
    }
  }

  /** The message in order, as views of this writer's buffer and of the large buffers that it was given. */
  pieces(): Buffer[] {
    const pieces: Buffer[] = [];
    let from = 0;
    for (const { at, piece } of this.splices) {
      if (at > from) pieces.push(this.buffer.subarray(from, at));
      pieces.push(piece);
      from = at;
    }
    if (this.position > from) pieces.push(this.buffer.subarray(from, this.position));
    return pieces;
  }

  /** Copies the message to `target`, which has `length` bytes free at `start`. */
  copyTo(target: Buffer, start: number): void {
    let to = start;
    let from = 0;
    for (const { at, piece } of this.splices) {
      this.copyOwn(target, to, from, at);
      to += at - from;
      copyInto(target, to, piece);
      to += piece.length;
      from = at;
    }
    this.copyOwn(target, to, from, this.position);
  }

  toBuffer(): Buffer {
    const whole = noteGarbage(Buffer.allocUnsafe(this.length));
    this.copyTo(whole, 0);
    return whole;
  }

  private copyOwn(target: Buffer, to: number, from: number, end: number): void {
    const { buffer } = this;
    if (end - from > 96) copyInto(target, to, buffer.subarray(from, end));
    else for (let i = from; i < end; i++) target[to + i - from] = buffer[i] as number;
  }
}
