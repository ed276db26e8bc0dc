import { DecodeError, Reader } from '../codec/reader.js';

const SIZE_BYTES = 4;
const INITIAL_BYTES = 16 << 10;
/** Far above any response to the requests that this client makes. */
const MAX_FRAME_BYTES = 256 << 20;

/** Splits a stream into frames. The socket reads straight into one reused buffer, so that no frame is copied. */
export class Inbox {
  private buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
  private filled = 0;

  /** `onFrame` may use its reader's bytes only until it returns. */
  constructor(private readonly onFrame: (frame: Reader) => void) {}

  /** Where the next read goes. Never empty. */
  space(): Buffer {
    return this.buffer.subarray(this.filled);
  }

  /** Takes the bytes that were read into `space()`. Throws a DecodeError if they are not frames. */
  received(count: number): void {
    const { buffer } = this;
    const end = this.filled + count;
    let start = 0;
    let neededBytes = 0;
    while (end - start >= SIZE_BYTES) {
      const frameBytes = SIZE_BYTES + buffer.readUInt32BE(start);
      if (frameBytes > MAX_FRAME_BYTES) throw new DecodeError(`a response claims ${frameBytes} bytes`);
      if (end - start < frameBytes) {
        neededBytes = frameBytes;
        break;
      }
      this.onFrame(new Reader(buffer, start + SIZE_BYTES, start + frameBytes));
      start += frameBytes;
    }
    if (neededBytes > buffer.length) this.buffer = Buffer.allocUnsafeSlow(Math.ceil(neededBytes * 1.25));
    if (start > 0 || this.buffer !== buffer) buffer.copy(this.buffer, 0, start, end);
    this.filled = end - start;
  }
}
