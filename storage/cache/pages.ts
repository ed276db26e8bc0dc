import assert from 'node:assert';
import type { Disk } from '../disk/disk.js';
import type { Sizes } from '../sizes.js';

export const PAGE_BYTES = 16 * 1024;
/** The most that one miss or read-ahead loads, in units of `sizes.transferBytes`, unless one entry is larger. */
export const WINDOW_TRANSFERS = 4;
const SPENT_BYTES_KEPT = 8 * 1024 * 1024;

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
  table: Map<number, Page> | null = null;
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

/** One shard's pages. Writes, fetches and loads have separate budgets, so that none can starve another. */
export class PageCache {
  readonly arena: Buffer;
  readonly dirty: Budget;
  readonly fetches: Budget;
  readonly loads: Budget;
  /** Counts seconds, roughly. */
  age = 0;
  private readonly free = new PageList();
  private readonly spent = new PageList();
  private readonly wanted = new PageList();
  private readonly capacity: number;
  private readonly spentKept: number;
  private touched = 0;

  constructor(disk: Disk, sizes: Sizes) {
    this.capacity = sizes.cacheBytes / PAGE_BYTES;
    const share = (eighths: number): number => Math.ceil((this.capacity * eighths) / 8);
    this.dirty = new Budget(share(4));
    this.fetches = new Budget(share(3));
    this.loads = new Budget(share(1));
    this.spentKept = Math.min(share(1), SPENT_BYTES_KEPT / PAGE_BYTES);
    const overdraftBytes = Math.max(sizes.maxEntryBytes, WINDOW_TRANSFERS * sizes.transferBytes) + 4 * PAGE_BYTES;
    this.arena = disk.allocate(sizes.cacheBytes + 3 * overdraftBytes);
  }

  get usedBytes(): number {
    return (this.touched - this.free.count) * PAGE_BYTES;
  }

  /** A pinned page for place `index` of `table`. */
  take(table: Map<number, Page>, index: number): Page {
    const page = this.victim() ?? this.untouched();
    page.table?.delete(page.index);
    page.table = table;
    page.index = index;
    page.fromDisk = false;
    page.wanted = false;
    table.set(index, page);
    this.pin(page);
    return page;
  }

  pin(page: Page): void {
    if (page.pins++ === 0) page.list?.remove(page);
  }

  unpin(page: Page): void {
    assert(page.pins > 0);
    if (--page.pins > 0) return;
    (page.table === null ? this.free : page.wanted ? this.wanted : this.spent).push(page);
  }

  /** Empties `table`. A pinned page keeps its bytes until it is unpinned. */
  forget(table: Map<number, Page>): void {
    for (const page of table.values()) {
      this.pin(page);
      page.table = null;
      this.unpin(page);
    }
    table.clear();
  }

  /** Memory is touched only to keep pages that a reader is expected to want. */
  private victim(): Page | null {
    if (this.free.first) return this.free.first;
    if (this.spent.count > this.spentKept) return this.spent.first;
    return this.touched < this.capacity ? null : (this.spent.first ?? this.wanted.first);
  }

  private untouched(): Page {
    assert(this.touched * PAGE_BYTES < this.arena.length, 'the budgets let more pages be pinned than exist');
    return new Page(this.touched++ * PAGE_BYTES);
  }
}

/** Pages that one reader has pinned. */
export class Pins {
  private readonly pages: Page[] = [];

  constructor(
    private readonly cache: PageCache,
    private readonly budget: Budget,
  ) {}

  add(page: Page): void {
    if (this.pages[this.pages.length - 1] === page) return;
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
