import type { Sizes } from '../../storage/sizes.js';

/** How large the archive's pieces are, and how much of one shard it may use. */
export interface Limits {
  /** Batches are uploaded once this much waits, and an object takes no more unless one batch is larger. */
  readonly objectBytes: number;
  readonly chunkBytes: number;
  /** For downloaded chunks. Indexes and pages get an eighth as much again. */
  readonly memoryCacheBytes: number;
  /** Extents to a page. */
  readonly fanOut: number;
}

export const UPLOADS_AT_ONCE = 4;
export const DOWNLOADS_AT_ONCE = 16;
/** Further reads are refused at once. */
export const MAX_WAITING_DOWNLOADS = 4096;

/** Follows the store's sizes, so that a simulation with tiny segments gets tiny objects and deep manifests too. */
export function limitsFor({ cacheBytes, transferBytes }: Sizes): Limits {
  const units = Math.floor(cacheBytes / transferBytes);
  const isTiny = transferBytes < 2 ** 20;
  const unit = isTiny ? 256 : transferBytes;
  return {
    objectBytes: unit * Math.min(32, Math.max(4, units >> 4)),
    chunkBytes: 2 * unit,
    memoryCacheBytes: unit * (isTiny ? 64 : Math.min(80, Math.max(16, units >> 2))),
    fanOut: isTiny ? 3 : 32,
  };
}
