const KIB = 1024;
const MIB = 1024 * KIB;
/** A commit's placed entries are written side by side. With fewer threads, the journal's one write is quicker. */
const FILE_THREADS_FOR_PLACING = 16;

/** Of one shard. */
export const UPLOADS_AT_ONCE = 4;

/** How large the pieces of tiered storage are, and the memory that they take beyond the cache's size. */
export interface ArchiveSizes {
  /** Batches are uploaded once this much waits, and an object takes no more unless one batch is larger. */
  readonly objectBytes: number;
  readonly chunkBytes: number;
  /** Extents to a page of the manifest. */
  readonly fanOut: number;
  /** Pages that uploads keep pinned. */
  readonly uploadBytes: number;
  /** Pages for downloaded chunks. Those still on their way get three quarters as much again. */
  readonly chunkCacheBytes: number;
  /** For the indexes of objects, and as much for the pages of manifests. */
  readonly indexCacheBytes: number;
}

/** How much memory and journal one shard's store uses. Amounts of memory are multiples of 16 KiB. */
export interface Sizes {
  /** Pages for unwritten data and for reads. */
  readonly cacheBytes: number;
  /** The largest entry. Each of the cache's budgets can be overdrawn by one. */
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
  readonly archive: ArchiveSizes;
}

function archiveSizesFor(cacheMiB: number): ArchiveSizes {
  const objectBytes = Math.min(32, Math.max(4, cacheMiB >> 4)) * MIB;
  const chunkBytes = 2 * MIB;
  const chunkCacheBytes = Math.min(80, Math.max(16, cacheMiB >> 2)) * MIB;
  const uploadBytes = UPLOADS_AT_ONCE * (objectBytes + chunkBytes);
  return { objectBytes, chunkBytes, fanOut: 32, uploadBytes, chunkCacheBytes, indexCacheBytes: chunkCacheBytes / 16 };
}

/** The sizes for a store that may use `memoryBytes`, and shares `fileThreads` for all its I/O but the journal's. */
export function sizesFor(memoryBytes: number, fileThreads = Infinity): Sizes {
  const memoryMiB = Math.max(16, Math.floor(memoryBytes / MIB));
  const slabCount = Math.min(16, Math.max(2, Math.floor(memoryMiB / 32)));
  const indexMiB = Math.ceil(memoryMiB / 16);
  const entryBytes = fileThreads >= FILE_THREADS_FOR_PLACING ? 96 * KIB : Infinity;
  const cacheMiB = Math.min(3072, memoryMiB - 2 * (slabCount + 1) - indexMiB);
  return {
    cacheBytes: cacheMiB * MIB,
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
    archive: archiveSizesFor(cacheMiB),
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
  archive: {
    objectBytes: KIB,
    chunkBytes: 512,
    fanOut: 3,
    uploadBytes: 256 * KIB,
    chunkCacheBytes: 256 * KIB,
    indexCacheBytes: KIB,
  },
};
