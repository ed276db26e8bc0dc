/** Bytes from the bucket lie in pages too, so that they cross to the gateway by reference as local ones do. */
import assert from 'node:assert';
import { type Pieces, sliceOf } from '../../ipc/codec/pieces.js';
import { ceilToBlock } from '../disk/disk.js';
import { addRange, PAGE_BYTES, type PageCache, Pins, viewsOf } from './pages.js';

/** Bytes in pinned pages, as pairs of address and length in the arena. Call `release` exactly once. */
export interface PinnedBytes {
  readonly ranges: readonly number[];
  release(): void;
}

/** How much memory it takes to borrow `bytes`. */
export function footprintOf(bytes: number): number {
  return Math.ceil(bytes / PAGE_BYTES) * PAGE_BYTES;
}

/** Pages that belong to no file, charged to the budget for downloads. They are free once every holder has let go. */
export class Borrowed {
  readonly pieces: Pieces;
  /** The same, up to a whole block. */
  readonly blocks: Pieces;
  private readonly pins: Pins;
  private holders = 1;

  /** The caller has checked the budget. */
  constructor(cache: PageCache, bytes: number) {
    this.pins = new Pins(cache, cache.downloads);
    const ranges: number[] = [];
    for (let taken = 0; taken < bytes; taken += PAGE_BYTES) {
      const page = cache.take(null, 0);
      this.pins.add(page);
      cache.unpin(page);
      addRange(ranges, page.address, PAGE_BYTES);
    }
    this.blocks = sliceOf(viewsOf(cache.arena, ranges), 0, ceilToBlock(bytes));
    this.pieces = sliceOf(this.blocks, 0, bytes);
  }

  hold(): void {
    assert(this.holders++ > 0);
  }

  release(): void {
    assert(this.holders > 0);
    if (--this.holders === 0) this.pins.release();
  }
}

/** Keeps parts of borrowed pages for a fetch. Null while fetches hold their whole share of the cache. */
export function pinForFetch(cache: PageCache, pieces: Pieces): PinnedBytes | null {
  if (cache.fetches.isSpent) return null;
  const pins = new Pins(cache, cache.fetches);
  const ranges: number[] = [];
  for (const { byteOffset, length } of pieces) {
    const address = byteOffset - cache.arena.byteOffset;
    for (let at = address - (address % PAGE_BYTES); at < address + length; at += PAGE_BYTES) {
      pins.add(cache.pinnedPageAt(at));
    }
    addRange(ranges, address, length);
  }
  return { ranges, release: () => pins.release() };
}
