import type { Clock } from '../../ipc/clock.js';

/** Of each size. */
const MAX_SPARE = 16;
/** Buffers have the size of a whole chunk, a half, and so on down to this share. Smaller ones are not kept. */
const SMALLEST_SHARE = 1 / 32;

/** Reuses the buffers of chunks, since every few megabytes of new ones make V8 mark the whole heap. */
export class ChunkBuffers {
  /** By size, smallest first. */
  private readonly spare = new Map<number, Buffer[]>();

  constructor(
    private readonly clock: Clock,
    chunkBytes: number,
  ) {
    for (let share = SMALLEST_SHARE; share <= 1; share *= 2) this.spare.set(chunkBytes * share, []);
  }

  /** How much memory a buffer for `bytes` takes. */
  footprintOf(bytes: number): number {
    for (const size of this.spare.keys()) if (bytes <= size && bytes > size / 2) return size;
    return bytes;
  }

  readonly take = (bytes: number): Buffer => {
    const footprint = this.footprintOf(bytes);
    return (this.spare.get(footprint)?.pop() ?? Buffer.allocUnsafeSlow(footprint)).subarray(0, bytes);
  };

  /** Readers may use the buffer until this turn of the loop ends. */
  readonly giveBack = ({ buffer }: Buffer): void => {
    const spare = this.spare.get(buffer.byteLength);
    if (spare === undefined) return;
    this.clock.soon(() => {
      if (spare.length < MAX_SPARE) spare.push(Buffer.from(buffer));
    });
  };
}
