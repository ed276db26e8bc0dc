import { readInt64 } from './bytes.js';

const MAX_SHORT_BYTES = 0x7fff;

/** The bytes are not a legal message. Whoever sent or stored them is at fault, not this program. */
export class DecodeError extends Error {
  override readonly name = 'DecodeError';
}

/** A bounds-checked cursor over `buffer`, from `position` to `end`. */
export class Reader {
  /** How many more array elements may be decoded. An element can cost one byte to send and a hundred to hold. */
  elementBudget = 0x3fffffff;

  constructor(
    public buffer: Buffer,
    public position = 0,
    public end = buffer.length,
  ) {}

  get remaining(): number {
    return this.end - this.position;
  }

  /** Moves past `length` bytes and returns where they start. */
  skip(length: number): number {
    const at = this.position;
    if (length < 0) throw new DecodeError(`a length of ${length} where null is not allowed`);
    if (length > this.end - at) throw new DecodeError(`${length} bytes are needed, but ${this.end - at} remain`);
    this.position = at + length;
    return at;
  }

  bool(): boolean {
    return this.buffer[this.skip(1)] !== 0;
  }

  int8(): number {
    return this.buffer.readInt8(this.skip(1));
  }

  int16(): number {
    return this.buffer.readInt16BE(this.skip(2));
  }

  uint16(): number {
    return this.buffer.readUInt16BE(this.skip(2));
  }

  int32(): number {
    return this.buffer.readInt32BE(this.skip(4));
  }

  uint32(): number {
    return this.buffer.readUInt32BE(this.skip(4));
  }

  int64(): number {
    return readInt64(this.buffer, this.skip(8));
  }

  float64(): number {
    return this.buffer.readDoubleBE(this.skip(8));
  }

  uuid(): string {
    return this.buffer.toString('base64url', this.skip(16), this.position);
  }

  uvarint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.buffer[this.skip(1)] as number;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
    throw new DecodeError('a varint is longer than five bytes');
  }

  text(length: number): string {
    return this.buffer.toString('utf8', this.skip(length), this.position);
  }

  /** Text that can be sent on in any version of Kafka's protocol. A malformed byte decodes to a character of three. */
  shortText(length: number): string {
    const text = this.text(length);
    if (length * 3 > MAX_SHORT_BYTES && Buffer.byteLength(text) > MAX_SHORT_BYTES) {
      throw new DecodeError(`a string is longer than ${MAX_SHORT_BYTES} bytes`);
    }
    return text;
  }

  view(length: number): Buffer {
    return this.buffer.subarray(this.skip(length), this.position);
  }

  /** Checks an array's length before anything is allocated for it. */
  elements(count: number): number {
    if (count < 0 || count > this.remaining) throw new DecodeError(`an array of ${count} elements cannot fit`);
    this.elementBudget -= count;
    if (this.elementBudget < 0) throw new DecodeError('the message has more array elements than the limit');
    return count;
  }

  skipTags(): void {
    for (let count = this.uvarint(); count > 0; count--) {
      this.uvarint();
      this.skip(this.uvarint());
    }
  }
}
