import { copyInto } from '../../ipc/codec/bytes.js';
import { addRange, PAGE_BYTES, type Page, type PageCache, Pins } from './pages.js';

/** Bytes in pinned pages, as pairs of address and length in the arena. Call `release` exactly once. */
export interface PinnedBytes {
  readonly ranges: readonly number[];
  release(): void;
}

/** Lets bytes from elsewhere cross to the gateway by reference. Null while fetches hold their whole share of the cache. */
export function pinCopy(cache: PageCache, pieces: readonly Buffer[]): PinnedBytes | null {
  if (cache.fetches.isSpent) return null;
  const pins = new Pins(cache, cache.fetches);
  const table = new Map<number, Page>();
  const ranges: number[] = [];
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += PAGE_BYTES) {
      const page = cache.take(table, table.size);
      pins.add(page);
      cache.unpin(page);
      const part = piece.subarray(at, at + PAGE_BYTES);
      copyInto(cache.arena, page.address, part);
      addRange(ranges, page.address, part.length);
    }
  }
  // The pages are then free as soon as they are released.
  cache.forget(table);
  return { ranges, release: () => pins.release() };
}
