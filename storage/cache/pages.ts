import assert from 'node:assert';
import type { Disk } from '../disk/disk.js';
import type { Sizes } from '../sizes.js';
import type { PageTable } from './page-table.js';

export const PAGE_BYTES = 16 * 1024;
/** The most that one miss or read-ahead loads, in units of `sizes.transferBytes`, unless one entry is larger. */
export const WINDOW_TRANSFERS = 4;
const SPENT_BYTES_KEPT = 8 * 1024 * 1024;
/** Neighbours are evicted together, so that large entries lie in one piece and cross to a socket as one. */
const EVICTION_PAGES = 16;
/** For this long after a fetch, a log's new pages are kept for that reader. */
const READER_MEMORY_SECONDS = 10;
/** Fetching data this young from disk shows that readers come late here, and then all new pages are kept for as long. */
const LATE_READER_SECONDS = 600;
/** It takes this share of the cache's size, so that a glance at a few records costs no memory. */
const LATE_READ_SHARE = 1 / 16;

/** A piece of a segment's image. While it is pinned, it is neither reused nor moved. */
export class Page {
  pins = 0;
  /** The bytes before this are not in memory. */
  validFrom = 0;
  /** Holds bytes that were read from disk, which must be checked before use. */
  fromDisk = false;
  /** A reader is expected to come for it. */
  wanted = false;
  loading: Promise<void> | null = null;
  /** The table that finds it, by `index`; null once its file is gone. */
  table: PageTable<Page> | null = null;
  index = 0;
  list: PageList | null = null;
  previous: Page | null = null;
  next: Page | null = null;

  constructor(readonly address: number) {}
}

/** Unpinned pages, oldest first. */
class PageList {
  first: Page | null = null;
  count = 0;
  private last: Page | null = null;

  push(page: Page): void {
    page.list = this;
    page.previous = this.last;
    page.next = null;
    if (this.last) this.last.next = page;
    else this.first = page;
    this.last = page;
    this.count++;
  }

  remove(page: Page): void {
    if (page.previous) page.previous.next = page.next;
    else this.first = page.next;
    if (page.next) page.next.previous = page.previous;
    else this.last = page.previous;
    page.list = null;
    this.count--;
  }
}

/** A limit on pinned pages. It is checked before pinning, so its last user may overdraw it. */
export class Budget {
  used = 0;
  private readonly waiting = new Set<() => void>();

  constructor(public limit: number) {}

  get isSpent(): boolean {
    return this.used >= this.limit;
  }

  /** Calls `resume` once, when there is room. Waiting twice with the same function counts once. */
  onRoom(resume: () => void): void {
    this.waiting.add(resume);
  }

  room(): Promise<void> {
    return new Promise((resolve) => this.onRoom(resolve));
  }

  /** Call only from the top of the stack, or for a budget whose waiters are all promises. */
  wake(): void {
    if (this.waiting.size === 0) return;
    for (const resume of this.waiting) {
      if (this.isSpent) return;
      this.waiting.delete(resume);
      resume();
    }
  }
}

/**
 * One shard's pages. Writes, fetches and loads have separate budgets, so that none can starve another. So have uploads
 * and downloads, whose pages come on top of the cache's size, so that a slow store takes nothing from local data.
 */
export class PageCache {
  readonly arena: Buffer;
  readonly dirty: Budget;
  readonly fetches: Budget;
  readonly loads: Budget;
  readonly uploads: Budget;
  readonly downloads: Budget;
  /** Counts seconds, roughly. */
  age = 0;
  /** Every page that has been touched, by address. */
  private readonly pages: Page[] = [];
  private readonly isFree: Uint8Array;
  private freeCount = 0;
  /** No page before this one is free. */
  private firstFree = 0;
  private lateReadAge = -Infinity;
  private lateReadPages = 0;
  private readonly spent = new PageList();
  private readonly wanted = new PageList();
  private readonly capacity: number;
  private readonly spentKept: number;
  private readonly evictionPages: number;

  constructor(disk: Disk, sizes: Sizes) {
    this.capacity = sizes.cacheBytes / PAGE_BYTES;
    const share = (eighths: number): number => Math.ceil((this.capacity * eighths) / 8);
    this.dirty = new Budget(share(4));
    this.fetches = new Budget(share(3));
    this.loads = new Budget(share(1));
    this.uploads = new Budget(sizes.archive.uploadBytes / PAGE_BYTES);
    this.downloads = new Budget(Math.ceil((1.75 * sizes.archive.chunkCacheBytes) / PAGE_BYTES));
    this.spentKept = Math.min(share(1), SPENT_BYTES_KEPT / PAGE_BYTES);
    const overdraftBytes = Math.max(sizes.maxEntryBytes, WINDOW_TRANSFERS * sizes.transferBytes) + 4 * PAGE_BYTES;
    const archiveBytes = (this.uploads.limit + this.downloads.limit) * PAGE_BYTES;
    this.arena = disk.allocate(sizes.cacheBytes + archiveBytes + 5 * overdraftBytes);
    this.isFree = new Uint8Array(this.arena.length / PAGE_BYTES);
    this.evictionPages = Math.min(EVICTION_PAGES, share(1));
  }

  get usedBytes(): number {
    return (this.pages.length - this.freeCount) * PAGE_BYTES;
  }

  /** Whether to keep what is now written to a file that was last read at `readAge`. */
  expectsReader(readAge: number): boolean {
    if (this.age - readAge < READER_MEMORY_SECONDS) return true;
    return this.age - this.lateReadAge < LATE_READER_SECONDS && this.lateReadPages > this.capacity * LATE_READ_SHARE;
  }

  /** A fetch has taken `bytes` from a file on disk that was last written at `writeAge`. */
  noteMiss(writeAge: number, bytes: number): void {
    if (this.age - writeAge >= LATE_READER_SECONDS) return;
    if (this.age - this.lateReadAge >= LATE_READER_SECONDS) this.lateReadPages = 0;
    this.lateReadAge = this.age;
    this.lateReadPages += bytes / PAGE_BYTES;
  }

  pinnedPageAt(address: number): Page {
    const page = this.pages[address / PAGE_BYTES];
    assert(page !== undefined && page.pins > 0);
    return page;
  }

  /** A pinned page for place `index` of `table`. Without a table, it is free again as soon as it is unpinned. */
  take(table: PageTable<Page> | null, index: number): Page {
    if (this.freeCount === 0) this.makeRoom();
    const number = this.isFree[this.firstFree] === 1 ? this.firstFree : this.isFree.indexOf(1, this.firstFree);
    const page = this.pages[number] as Page;
    this.isFree[number] = 0;
    this.freeCount--;
    this.firstFree = number + 1;
    page.table = table;
    page.index = index;
    page.fromDisk = false;
    page.wanted = false;
    table?.add(index, page);
    this.pin(page);
    return page;
  }

  pin(page: Page): void {
    if (page.pins++ === 0) page.list?.remove(page);
  }

  unpin(page: Page): void {
    assert(page.pins > 0);
    if (--page.pins > 0) return;
    if (page.table === null) this.free(page);
    else (page.wanted ? this.wanted : this.spent).push(page);
  }

  /** Empties `table`. A pinned page keeps its bytes until it is unpinned. */
  forget(table: PageTable<Page>): void {
    for (const page of table.values()) this.forgetPage(page);
  }

  forgetPage(page: Page): void {
    this.pin(page);
    page.table?.delete(page.index);
    page.table = null;
    this.unpin(page);
  }

  /** Memory is touched only to keep pages that a reader is expected to want. */
  private makeRoom(): void {
    const isFull = this.pages.length >= this.capacity + this.uploads.used + this.downloads.used;
    const mayEvict = isFull || this.spent.count > this.spentKept;
    const victim = mayEvict ? (this.spent.first ?? this.wanted.first) : null;
    if (victim === null) this.touch();
    else this.evictAround(victim);
  }

  private touch(): void {
    const page = new Page(this.pages.length * PAGE_BYTES);
    assert(page.address < this.arena.length, 'the budgets let more pages be pinned than exist');
    this.pages.push(page);
    this.free(page);
  }

  private evictAround({ address, list }: Page): void {
    const number = address / PAGE_BYTES;
    const first = number - (number % this.evictionPages);
    for (const page of this.pages.slice(first, first + this.evictionPages)) {
      if (page.list === list) this.forgetPage(page);
    }
  }

  private free({ address }: Page): void {
    const number = address / PAGE_BYTES;
    this.isFree[number] = 1;
    this.firstFree = this.freeCount++ === 0 ? number : Math.min(this.firstFree, number);
  }
}

/** Pages that one reader has pinned. */
export class Pins {
  private readonly pages: Page[] = [];

  constructor(
    private readonly cache: PageCache,
    readonly budget: Budget,
  ) {}

  add(page: Page): void {
    if (this.pages.at(-1) === page) return;
    this.cache.pin(page);
    this.pages.push(page);
    this.budget.used++;
  }

  release(): void {
    for (const page of this.pages) this.cache.unpin(page);
    this.budget.used -= this.pages.length;
    this.pages.length = 0;
    this.budget.wake();
  }
}

/** Adds a range to a list of address and length pairs, joining it to the last if they touch. */
export function addRange(ranges: number[], address: number, length: number): void {
  const count = ranges.length;
  const lastLength = count === 0 ? 0 : (ranges[count - 1] as number);
  if (count > 0 && (ranges[count - 2] as number) + lastLength === address) ranges[count - 1] = lastLength + length;
  else ranges.push(address, length);
}

export function viewsOf(arena: Buffer, ranges: readonly number[]): Buffer[] {
  const views: Buffer[] = [];
  for (let i = 0; i < ranges.length; i += 2) {
    const address = ranges[i] as number;
    views.push(arena.subarray(address, address + (ranges[i + 1] as number)));
  }
  return views;
}
