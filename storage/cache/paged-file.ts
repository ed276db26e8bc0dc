import assert from 'node:assert';
import { copyInto, copyOf, EMPTY } from '../../ipc/codec/bytes.js';
import type { Background } from '../background.js';
import { BLOCK_BYTES, ceilToBlock, type Disk, floorToBlock } from '../disk/disk.js';
import type { Sizes } from '../sizes.js';
import { PageTable } from './page-table.js';
import { addRange, PAGE_BYTES, type Page, type PageCache, type Pins, viewsOf } from './pages.js';
import { PlacedRuns } from './placed-runs.js';
import type { WriteBehind } from './write-behind.js';

/** A file takes no page until it is larger, or is read, so that idle partitions cost only their bytes. */
const SMALL_FILE_BYTES = 2048;
const NO_ADDRESS = -1;

export interface FileContext {
  readonly disk: Disk;
  readonly sizes: Sizes;
  readonly cache: PageCache;
  readonly writeBehind: WriteBehind;
  readonly background: Background;
}

/**
 * An append-only file seen through the cache. Only whole blocks are written until it is sealed. The bytes from
 * `written` to `size` are either in `dirty` pages or, if they are less than a block, parked on the heap.
 */
export class PagedFile {
  readonly pages = new PageTable<Page>();
  readonly placed = new PlacedRuns();
  /** The cache's age when a reader last came. */
  readAge = -Infinity;
  /** Its age when the file last grew by a page. */
  writeAge = -Infinity;
  private written: number;
  private flushed: number;
  private dirty: Page[] = [];
  /** That of the last of them, or NO_ADDRESS. Most appends need nothing else. */
  private lastAddress = NO_ADDRESS;
  private writing: Promise<void> | null = null;
  private discarded = false;

  /** The first `size` bytes are durable, but for `parked`, their last part of a block. */
  constructor(
    private readonly context: FileContext,
    readonly path: string,
    public size: number,
    public sealed: boolean,
    private parked: Buffer,
  ) {
    this.written = this.writableEnd;
    this.flushed = this.written;
  }

  get writableEnd(): number {
    return this.sealed ? ceilToBlock(this.size) : floorToBlock(this.size);
  }

  get isFlushed(): boolean {
    return this.flushed === this.writableEnd;
  }

  /** The bytes after `writableEnd`, which a checkpoint must carry. */
  tail(): Buffer {
    const length = this.size - this.writableEnd;
    if (length <= 0) return EMPTY;
    const page = this.dirty.at(-1);
    if (!page) return this.parked;
    const address = page.address + (this.writableEnd % PAGE_BYTES);
    return copyOf(this.context.cache.arena.subarray(address, address + length));
  }

  append(bytes: Buffer): void {
    assert(!this.sealed && !this.discarded);
    const { arena } = this.context.cache;
    const inPage = this.size % PAGE_BYTES;
    if (this.lastAddress !== NO_ADDRESS && inPage > 0 && inPage + bytes.length <= PAGE_BYTES) {
      copyInto(arena, this.lastAddress + inPage, bytes);
      this.size += bytes.length;
    } else if (this.size + bytes.length <= SMALL_FILE_BYTES && this.pages.isEmpty) {
      this.parked = Buffer.concat([this.parked, bytes]);
      this.size += bytes.length;
    } else if (!this.passOver(bytes)) {
      this.appendAcrossPages(bytes);
      this.considerWriting();
    }
  }

  /** Ends the file. Its last block is padded with zeroes. */
  seal(): void {
    this.placed.forgetFrom(floorToBlock(this.size));
    const padding = ceilToBlock(this.size) - this.size;
    if (padding > 0) {
      const address = this.dirtyPageAtEnd().address + (this.size % PAGE_BYTES);
      this.context.cache.arena.fill(0, address, address + padding);
    }
    this.sealed = true;
    this.startWrite();
  }

  /** Makes the file's first `end` bytes, and its name, durable. */
  async flush(end: number): Promise<void> {
    const { disk, background, writeBehind } = this.context;
    if (end <= this.flushed) return;
    while (this.written < end) {
      this.startWrite();
      await this.writing;
    }
    // Rule 1: only what was written before the flush began is vouched for.
    const { written } = this;
    await background.flush(() => disk.flush(this.path));
    if (this.flushed === 0) await writeBehind.flushNames();
    this.flushed = Math.max(this.flushed, written);
  }

  /** Resolves once no write is in flight, for a writer that must leave the dirty budget to others. */
  async drain(): Promise<void> {
    while (this.writing) await this.writing;
  }

  /** Writes the whole blocks that wait, or else gives up the page that holds the rest. */
  startWrite(): void {
    if (this.writing || this.dirty.length === 0) return;
    this.context.writeBehind.waiting.delete(this);
    this.advanceTo(Math.min(this.writableEnd, this.placed.doneFrom(this.written)));
    if (this.written === this.writableEnd) {
      this.park();
      return;
    }
    this.writing = this.write();
    this.context.background.run(this.writing);
  }

  /** Brings the bytes from `from` to `to` into pages, and pins those before it returns. Missing bytes read as zero. */
  load(from: number, to: number, pins: Pins): Promise<unknown> {
    const { cache } = this.context;
    const loads = new Set<Promise<void>>();
    let run: Page[] = [];
    const startRun = (): void => {
      if (run.length > 0) loads.add(this.read(run));
      run = [];
    };
    for (let index = Math.floor(from / PAGE_BYTES); index * PAGE_BYTES < Math.min(to, this.size); index++) {
      const page = this.pinnedPage(index);
      pins.add(page);
      cache.unpin(page);
      if (page.loading) loads.add(page.loading);
      else if (page.validFrom > 0) run.push(page);
      if (page.loading || page.validFrom < PAGE_BYTES) startRun();
    }
    startRun();
    return Promise.all(loads);
  }

  /** Gives up all pages, and resolves once no write is in flight. */
  async discard(): Promise<void> {
    const { cache, writeBehind } = this.context;
    this.discarded = true;
    writeBehind.waiting.delete(this);
    await this.writing;
    this.releaseDirty(this.dirty.length);
    cache.forget(this.pages);
    cache.dirty.wake();
  }

  /** Bytes that the disk already has need no pages, unless a reader is expected. */
  private passOver(bytes: Buffer): boolean {
    const { cache, writeBehind } = this.context;
    const size = this.size + bytes.length;
    const end = floorToBlock(size);
    if (end <= this.size || this.placed.end < end || this.writing || cache.expectsReader(this.readAge)) return false;
    if (this.placed.doneFrom(this.written) < end) return false;
    writeBehind.waiting.delete(this);
    this.releaseDirty(this.dirty.length);
    // From the old end on, this page would have the wrong bytes.
    const outgrown = this.pages.get(Math.floor(this.size / PAGE_BYTES));
    if (outgrown) cache.forgetPage(outgrown);
    this.parked = copyOf(bytes.subarray(end - this.size));
    this.size = size;
    this.written = end;
    this.writeAge = cache.age;
    return true;
  }

  private appendAcrossPages(bytes: Buffer): void {
    const ranges: number[] = [];
    for (let rest = bytes.length; rest > 0;) {
      const inPage = this.size % PAGE_BYTES;
      const length = Math.min(rest, PAGE_BYTES - inPage);
      addRange(ranges, this.dirtyPageAtEnd().address + inPage, length);
      this.size += length;
      rest -= length;
    }
    for (let i = 0, from = 0; i < ranges.length; i += 2) {
      const to = from + (ranges[i + 1] as number);
      copyInto(this.context.cache.arena, ranges[i] as number, ranges.length === 2 ? bytes : bytes.subarray(from, to));
      from = to;
    }
  }

  private dirtyPageAtEnd(): Page {
    const { cache, writeBehind } = this.context;
    const index = Math.floor(this.size / PAGE_BYTES);
    const last = this.dirty.at(-1);
    if (last?.index === index) return last;
    const page = last ? cache.take(this.pages, index) : this.pinnedPage(index);
    if (last) page.validFrom = 0;
    else writeBehind.waiting.add(this);
    page.wanted = cache.expectsReader(this.readAge);
    this.writeAge = cache.age;
    this.parked = EMPTY;
    this.dirty.push(page);
    this.lastAddress = page.address;
    cache.dirty.used++;
    return page;
  }

  private pinnedPage(index: number): Page {
    const { cache } = this.context;
    const cached = this.pages.get(index);
    if (cached) {
      cache.pin(cached);
      return cached;
    }
    const page = cache.take(this.pages, index);
    page.validFrom = Math.min(PAGE_BYTES, this.written - index * PAGE_BYTES);
    if (page.validFrom < PAGE_BYTES) copyInto(cache.arena, page.address + page.validFrom, this.parked);
    return page;
  }

  private considerWriting(): void {
    const { sizes, writeBehind } = this.context;
    const waitingBytes = this.size - this.written;
    const isAtRun = (this.placed.after(this.written)?.from ?? Infinity) < this.writableEnd;
    if (this.sealed || isAtRun || waitingBytes >= sizes.transferBytes) this.startWrite();
    writeBehind.relieve();
  }

  /** Writes the blocks before the next placed run, or waits for that run. */
  private async write(): Promise<void> {
    const { cache, writeBehind } = this.context;
    const { written: from } = this;
    const run = this.placed.after(from);
    const isPlaced = run !== undefined && run.from <= from;
    const to = Math.min(this.writableEnd, (isPlaced ? run.to : run?.from) ?? Infinity);
    const pageCount = Math.ceil(to / PAGE_BYTES) - Math.floor(from / PAGE_BYTES);
    writeBehind.pagesInFlight += pageCount;
    await (isPlaced ? run.write.done : this.writePages(from, to));
    writeBehind.pagesInFlight -= pageCount;
    this.writing = null;
    this.advanceTo(to);
    if (this.discarded) return;
    if (this.written === this.writableEnd) this.park();
    else writeBehind.waiting.add(this);
    this.considerWriting();
    cache.dirty.wake();
  }

  private writePages(from: number, to: number): Promise<void> {
    const { cache, disk, background } = this.context;
    const ranges: number[] = [];
    for (const { index, address } of this.dirty) {
      const start = Math.max(from, index * PAGE_BYTES);
      const end = Math.min(to, (index + 1) * PAGE_BYTES);
      if (end > start) addRange(ranges, address + (start % PAGE_BYTES), end - start);
    }
    return background.patiently(async () => {
      if (!this.discarded) await disk.write(this.path, from, viewsOf(cache.arena, ranges));
    });
  }

  private advanceTo(written: number): void {
    this.releaseDirty(Math.floor(written / PAGE_BYTES) - Math.floor(this.written / PAGE_BYTES));
    this.written = written;
  }

  private park(): void {
    this.parked = this.tail();
    assert(this.parked.length < BLOCK_BYTES);
    this.releaseDirty(this.dirty.length);
  }

  private releaseDirty(count: number): void {
    const { cache } = this.context;
    for (const page of this.dirty.splice(0, count)) cache.unpin(page);
    if (this.dirty.length === 0) this.lastAddress = NO_ADDRESS;
    cache.dirty.used -= count;
  }

  private read(run: readonly Page[]): Promise<void> {
    const { cache, disk, background } = this.context;
    const ranges: number[] = [];
    for (const page of run) addRange(ranges, page.address, page.validFrom);
    const targets = viewsOf(cache.arena, ranges);
    const position = (run[0] as Page).index * PAGE_BYTES;
    const loading = background
      .patiently(() => disk.read(this.path, position, targets))
      .then((bytesRead) => {
        let rest = bytesRead;
        for (const page of run) {
          if (rest < page.validFrom)
            cache.arena.fill(0, page.address + Math.max(0, rest), page.address + page.validFrom);
          rest -= page.validFrom;
          page.validFrom = 0;
          page.fromDisk = true;
          page.wanted = true;
        }
      })
      .finally(() => {
        for (const page of run) {
          page.loading = null;
          cache.unpin(page);
        }
      });
    // Rule 2: the read holds its own pins, whatever becomes of the reader.
    for (const page of run) {
      page.loading = loading;
      cache.pin(page);
    }
    return loading;
  }
}
