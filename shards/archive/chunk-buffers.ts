import type { Clock } from '../../ipc/clock.js';

const MAX_SPARE = 16;

/** Reuses the buffers of chunks, since every few megabytes of new ones make V8 mark the whole heap. */
export class ChunkBuffers {
  private readonly spare: Buffer[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly chunkBytes: number,
  ) {}

  /** How much memory a buffer for `bytes` takes. */
  footprintOf(bytes: number): number {
    return bytes > this.chunkBytes / 2 ? Math.max(bytes, this.chunkBytes) : bytes;
  }

  readonly take = (bytes: number): Buffer => {
    const footprint = this.footprintOf(bytes);
    const spare = footprint === this.chunkBytes ? this.spare.pop() : undefined;
    return (spare ?? Buffer.allocUnsafeSlow(footprint)).subarray(0, bytes);
  };

  /** Readers may use the buffer until this turn of the loop ends. */
  readonly giveBack = ({ buffer }: Buffer): void => {
    if (buffer.byteLength !== this.chunkBytes) return;
    this.clock.soon(() => {
      if (this.spare.length < MAX_SPARE) this.spare.push(Buffer.from(buffer));
    });
  };
}
