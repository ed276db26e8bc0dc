const KIB = 1024;
const MIB = 1024 * KIB;
/** A commit's placed entries are written side by side. With fewer threads, the journal's one write is quicker. */
const FILE_THREADS_FOR_PLACING = 16;

/** How much memory and journal one shard's store uses. Amounts of memory are multiples of 16 KiB. */
export interface Sizes {
  /** Pages for unwritten data and for reads. */
  readonly cacheBytes: number;
  /** The largest entry. The cache can overdraw by one for a write and one for a read. */
  readonly maxEntryBytes: number;
  /** The largest ordinary journal commit. */
  readonly slabBytes: number;
  readonly slabCount: number;
  readonly journalFileBytes: number;
  /** The journal growth that starts a checkpoint, which bounds the time of recovery. */
  readonly checkpointBytes: number;
  /** A segment is written once this much of it waits, and read in pieces of this size. */
  readonly transferBytes: number;
  /** Entries go straight to their segments while the first four are reached. */
  readonly placing: {
    /** The entry's size, at least two blocks and a batch header. A smaller one is not worth a flush of its own. */
    readonly entryBytes: number;
    /** What has lately waited for the journal. Under a lighter load, one flush is quicker than two. */
    readonly backlogBytes: number;
    /** The journal's large writes have lately been slower than this. Otherwise the CPU that placing takes is dearer. */
    readonly slowBytesPerMs: number;
    /** The topic's segment size. Each segment costs a checkpoint of its log. */
    readonly segmentBytes: number;
    /** A commit that has placed this much takes no more, and its blocks are written at once. */
    readonly commitBytes: number;
  };
  /** The distance between index points. */
  readonly indexIntervalBytes: number;
  /** Memory for loaded indexes. */
  readonly indexCacheBytes: number;
  /** Writes are refused when the disk has less room than this, or than a tenth of its size if that is less. */
  readonly reserveBytes: number;
}

/** The sizes for a store that may use `memoryBytes`, and shares `fileThreads` for all its I/O but the journal's. */
export function sizesFor(memoryBytes: number, fileThreads = Infinity): Sizes {
  const memoryMiB = Math.max(16, Math.floor(memoryBytes / MIB));
  const slabCount = Math.min(16, Math.max(2, Math.floor(memoryMiB / 32)));
  const indexMiB = Math.ceil(memoryMiB / 16);
  const entryBytes = fileThreads >= FILE_THREADS_FOR_PLACING ? 96 * KIB : Infinity;
  return {
    cacheBytes: Math.min(3072, memoryMiB - 2 * (slabCount + 1) - indexMiB) * MIB,
    maxEntryBytes: 101 * MIB,
    slabBytes: 2 * MIB,
    slabCount,
    journalFileBytes: 64 * MIB,
    checkpointBytes: 256 * MIB,
    transferBytes: MIB,
    placing: { entryBytes, backlogBytes: MIB, slowBytesPerMs: 1_000_000, segmentBytes: 16 * MIB, commitBytes: 2 * MIB },
    indexIntervalBytes: 32 * KIB,
    indexCacheBytes: indexMiB * MIB,
    reserveBytes: 1024 * MIB,
  };
}

/** For simulations: everything rolls, spills and checkpoints after a few batches. */
export const TINY_SIZES: Sizes = {
  cacheBytes: 256 * KIB,
  maxEntryBytes: 256 * KIB,
  slabBytes: 16 * KIB,
  slabCount: 3,
  journalFileBytes: 64 * KIB,
  checkpointBytes: 128 * KIB,
  transferBytes: 16 * KIB,
  placing: {
    entryBytes: 8 * KIB + 64,
    backlogBytes: 0,
    slowBytesPerMs: Infinity,
    segmentBytes: 0,
    commitBytes: 24 * KIB,
  },
  indexIntervalBytes: KIB,
  indexCacheBytes: KIB,
  reserveBytes: 512 * KIB,
};
