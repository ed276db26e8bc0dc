const SMALLEST_BITS = 8;
const LARGEST_BITS = 22;
const RETAINED_BYTES = 16 << 20;

/** Recycles the buffers that requests are assembled in. Fresh ones would cost page faults and garbage collections. */
export class BufferPool {
  private readonly freeByBits: Buffer[][] = Array.from({ length: LARGEST_BITS + 1 }, () => []);
  private freeBytes = 0;

  /** At least `bytes` long, with arbitrary content. */
  take(bytes: number): Buffer {
    const bits = Math.max(SMALLEST_BITS, bitsFor(bytes));
    if (bits > LARGEST_BITS) return Buffer.allocUnsafeSlow(bytes);
    const recycled = this.freeByBits[bits]?.pop();
    if (recycled === undefined) return Buffer.allocUnsafeSlow(1 << bits);
    this.freeBytes -= recycled.length;
    return recycled;
  }

  give(buffer: Buffer): void {
    const free = this.freeByBits[bitsFor(buffer.length)];
    if (free === undefined || this.freeBytes + buffer.length > RETAINED_BYTES) return;
    free.push(buffer);
    this.freeBytes += buffer.length;
  }
}

function bitsFor(bytes: number): number {
  return 32 - Math.clz32(bytes - 1);
}
