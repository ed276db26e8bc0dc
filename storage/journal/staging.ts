import type { Disk } from '../disk/disk.js';
import type { Sizes } from '../sizes.js';

const ZERO_BYTES = 512 * 1024;
const FREE_SLABS_WANTED = 2;

/** Aligned memory in which commits are built, and in which their entries stay until the log commits them. */
export class Slab {
  used = 0;
  unwrittenCommits = 0;
  pendingEntries = 0;

  constructor(readonly memory: Buffer) {}
}

type Use = 'commits' | 'placed';

export class Staging {
  /** Carries commits that were built on the heap to the disk. */
  readonly bounce: Buffer;
  /** Carries older journals back from it. */
  readonly window: Buffer;
  readonly zeroes: Buffer;
  /** A stack, so that a light load touches few slabs. */
  private readonly free: Slab[] = [];
  private full: Slab[] = [];
  /** Placed entries have slabs of their own, so that they do not end the commit that points to them. */
  private readonly current: Record<Use, Slab | null> = { commits: null, placed: null };

  constructor(
    disk: Disk,
    private readonly sizes: Sizes,
  ) {
    const { slabBytes, slabCount } = sizes;
    const memory = disk.allocate((slabCount + 2) * slabBytes + Math.min(ZERO_BYTES, slabBytes));
    const slice = (index: number): Buffer => memory.subarray(index * slabBytes, (index + 1) * slabBytes);
    for (let index = 0; index < slabCount; index++) this.free.push(new Slab(slice(index)));
    this.bounce = slice(slabCount);
    this.window = slice(slabCount + 1);
    this.zeroes = slice(slabCount + 2);
  }

  get canReclaim(): boolean {
    return this.full.length > 0;
  }

  /** A slab with `bytes` free after `used`, or null if there is none. */
  withRoom(bytes: number, use: Use): Slab | null {
    if (bytes > this.sizes.slabBytes) return null;
    const slab = this.current[use];
    if (slab && slab.used + bytes <= this.sizes.slabBytes) return slab;
    if (slab) this.full.push(slab);
    this.current[use] = this.free.pop() ?? null;
    return this.current[use];
  }

  /** Frees written slabs. It runs in a turn of its own, so that no view of an entry changes under its reader. */
  reclaim(detachEntries: (slab: Slab) => void): void {
    this.freeWhere((slab) => slab.pendingEntries === 0);
    this.freeWhere((slab) => {
      if (this.free.length >= FREE_SLABS_WANTED) return false;
      detachEntries(slab);
      return true;
    });
  }

  private freeWhere(isDone: (slab: Slab) => boolean): void {
    this.full = this.full.filter((slab) => {
      if (slab.unwrittenCommits > 0 || !isDone(slab)) return true;
      slab.used = 0;
      this.free.push(slab);
      return false;
    });
  }
}
