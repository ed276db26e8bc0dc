import { EMPTY } from '../../ipc/codec/bytes.js';
import type { BufferPool } from './buffer-pool.js';
import { WINDOW_BYTES } from './limits.js';

/**
 * What a connection has received and not yet handled: `buffer` from `start` to `end`. Whole requests are handled where
 * the socket put them, and only what is left over is copied. The rest of a large request is read straight into place.
 */
export class Inbox {
  buffer = EMPTY;
  start = 0;
  private end = 0;
  private owned = false;
  /** The length of the large request that is being assembled at `start`, or 0. */
  private expectedBytes = 0;
  private lent = EMPTY;

  /** `window` is shared by all connections, since each is done with it before the next reads. */
  constructor(
    private readonly pool: BufferPool,
    private readonly window: Buffer,
  ) {}

  get length(): number {
    return this.end - this.start;
  }

  get isAssembling(): boolean {
    return this.length < this.expectedBytes;
  }

  /** Where the next read should go. It stays valid until that read, because nothing is consumed before it. */
  space(): Buffer {
    if (!this.isAssembling) return this.window;
    this.lent = this.buffer.subarray(this.end, this.start + this.expectedBytes + WINDOW_BYTES);
    return this.lent;
  }

  /** Takes the first `length` bytes of `source`, which must stay unchanged until `settle`. */
  add(source: Buffer, length: number): void {
    if (source === this.lent) {
      this.lent = EMPTY;
      this.end += length;
    } else if (this.length === 0) {
      this.buffer = source;
      this.start = 0;
      this.end = length;
    } else {
      this.makeRoom(this.length + length);
      this.end += source.copy(this.buffer, this.end, 0, length);
    }
  }

  /** Prepares for a request of `bytes`, whose beginning is here, and for the start of the one behind it. */
  expect(bytes: number): void {
    this.makeRoom(bytes + WINDOW_BYTES);
    this.expectedBytes = bytes;
  }

  consume(bytes: number): void {
    this.start += bytes;
    this.expectedBytes = 0;
  }

  /** Lets go of memory that is not this inbox's own, or is far more than it needs. */
  settle(): void {
    if (this.length === 0) this.clear();
    else if (!this.owned || (this.expectedBytes === 0 && this.buffer.length > 4 * WINDOW_BYTES)) this.move(this.length);
  }

  clear(): void {
    this.replace(EMPTY, 0, false);
    this.expectedBytes = 0;
    this.lent = EMPTY;
  }

  private makeRoom(bytes: number): void {
    if (!this.owned || this.start + bytes > this.buffer.length) this.move(bytes);
  }

  private move(capacityBytes: number): void {
    const target = this.pool.take(capacityBytes);
    this.replace(target, this.buffer.copy(target, 0, this.start, this.end), true);
  }

  private replace(buffer: Buffer, length: number, owned: boolean): void {
    if (this.owned) this.pool.give(this.buffer);
    this.buffer = buffer;
    this.start = 0;
    this.end = length;
    this.owned = owned;
  }
}
