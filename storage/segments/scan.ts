import { nextTurn } from '../../ipc/clock.js';
import { copyInto } from '../../ipc/codec/bytes.js';
import { sliceOf } from '../../ipc/codec/pieces.js';
import { BATCH_HEADER_BYTES, hasValidChecksum } from '../../ipc/records/batch.js';
import { addRange, PAGE_BYTES, type Page, Pins, viewsOf, WINDOW_TRANSFERS } from '../cache/pages.js';
import { checksumOf } from '../checksummed.js';
import { isUnreadable } from '../disk/disk.js';
import {
  entryChecksum,
  entryKafkaEnd,
  entrySize,
  follows,
  isFramed,
  type Place,
  PREFIX_BYTES,
  raftEndAfter,
} from '../log/entry.js';
import { DamageError } from '../log/types.js';
import type { KafkaOffset, RaftOffset } from '../offsets.js';
import type { Segment } from './segment.js';
import type { IndexPoint } from './segment-index.js';

/** Holds a header that straddles two pages, and only until its visitor returns. */
const straddling = Buffer.alloc(BATCH_HEADER_BYTES);

export interface Visitor {
  /** How many more bytes it expects to take, which sizes the reads from disk. */
  readonly appetiteBytes: number;
  /** Sees the entry's header. False ends the scan before the entry. */
  wants(scan: Scan): boolean;
  /** The whole entry is in memory, and has been checked if it came from disk. */
  take(scan: Scan): void;
  /** Comes before each entry, and may move the scan on with `leapTo`. */
  leap?(scan: Scan): void;
}

/** Walks the entries of consecutive segments through the cache. As a `Place`, it is where the current entry begins. */
export class Scan implements Place {
  segment: Segment;
  position: number;
  raft: RaftOffset;
  kafka: KafkaOffset;
  /** The current entry's header lies in `buffer` at `at`. */
  buffer: Buffer = straddling;
  at = 0;
  size = 0;
  private readonly arena: Buffer;
  private touchedDisk = false;
  /** Where the current entry begins. Like `buffer`, it is good until the next wait. */
  private firstPage: Page | null = null;

  /** Starts at `from` in segment number `current`. The last segment ends at `lastSize`, if that is given. */
  constructor(
    private readonly segments: readonly Segment[],
    private current: number,
    from: IndexPoint,
    private readonly lastSize = Infinity,
  ) {
    this.segment = segments[current] as Segment;
    this.position = from.position;
    this.raft = from.raft;
    this.kafka = from.kafka;
    this.arena = this.segment.context.cache.arena;
  }

  /** Visits what the cache holds. False if it needs more, which `finish` then loads. Throws a DamageError. */
  step(visitor: Visitor): boolean {
    for (;;) {
      if (this.position >= this.limit && !this.enterNext()) return true;
      visitor.leap?.(this);
      if (!this.readHeader()) return false;
      if (!visitor.wants(this)) return true;
      if (!this.check()) return false;
      const raft = raftEndAfter(this, this.buffer, this.at);
      const kafka = entryKafkaEnd(this.buffer, this.at);
      visitor.take(this);
      this.raft = raft;
      this.kafka = kafka;
      this.position += this.size;
    }
  }

  /** The caller keeps the segments pinned. */
  async finish(visitor: Visitor): Promise<void> {
    const { cache, sizes, clock } = this.segment.context;
    const window = new Pins(cache, cache.loads);
    try {
      while (!this.step(visitor)) {
        window.release();
        while (cache.loads.isSpent) await cache.loads.room();
        const wanted = Math.min(
          visitor.appetiteBytes + sizes.indexIntervalBytes,
          WINDOW_TRANSFERS * sizes.transferBytes,
        );
        const end = this.position + Math.max(this.size, BATCH_HEADER_BYTES, wanted);
        await this.segment.file.load(this.position, end, window).catch((error) => {
          throw isUnreadable(error) ? this.damage(`the disk cannot read it (${error.code})`) : error;
        });
        // A window that another reader had already loaded would otherwise let a long scan hold the loop.
        if (visitor.appetiteBytes === Infinity) await nextTurn(clock);
      }
    } finally {
      window.release();
    }
  }

  /** Starts loading what a reader that has just taken `bytes` from disk is likely to ask for next. */
  readAhead(bytes: number): void {
    const { file, context } = this.segment;
    const { cache, sizes, background } = context;
    const unit = sizes.transferBytes;
    if (!this.touchedDisk) return;
    cache.noteMiss(file.writeAge, bytes);
    if (bytes * 16 < unit) return;
    const end = Math.min(file.size, this.position + Math.min(2 * bytes, WINDOW_TRANSFERS * unit));
    for (let from = this.position; from < end && cache.loads.used * 2 < cache.loads.limit;) {
      const to = Math.min(file.size, from - (from % unit) + unit);
      if (file.pages.get(Math.floor((to - 1) / PAGE_BYTES)) === undefined) {
        const { segment } = this;
        const pins = new Pins(cache, cache.loads);
        segment.pin();
        // The reader meets a failure again when it gets there, and reports it.
        const loaded = Promise.allSettled([file.load(from, to, pins)]).then(() => {
          pins.release();
          segment.unpin();
        });
        background.run(loaded);
      }
      from = to;
    }
  }

  /**
   * Collects all up to `point`, which lies ahead in this segment, without looking at its entries. False, with nothing
   * done, unless it is all in memory and needs no check.
   */
  leapTo(point: IndexPoint, ranges: number[], pins: Pins): boolean {
    this.firstPage = this.pageAt(this.position);
    this.size = point.position - this.position;
    if (this.whereabouts() !== 'written') return false;
    this.collect(ranges, pins);
    this.position = point.position;
    this.raft = point.raft;
    this.kafka = point.kafka;
    return true;
  }

  /** Adds the current entry to `ranges`, and its pages to `pins`. */
  collect(ranges: number[], pins: Pins | null): void {
    const { pages } = this.segment.file;
    let page = this.firstPage as Page;
    for (let inPage = this.position % PAGE_BYTES, rest = this.size; ; inPage = 0) {
      const length = Math.min(rest, PAGE_BYTES - inPage);
      page.wanted = false;
      pins?.add(page);
      addRange(ranges, page.address + inPage, length);
      rest -= length;
      if (rest === 0) return;
      page = pages.get(page.index + 1) as Page;
    }
  }

  /** A private copy of the current entry. */
  copy(): Buffer {
    const entry = Buffer.allocUnsafe(this.size);
    this.copyTo(entry, 0);
    return entry;
  }

  copyTo(target: Buffer, start: number): void {
    let at = start;
    for (const piece of this.pieces()) {
      copyInto(target, at, piece);
      at += piece.length;
    }
  }

  private get limit(): number {
    const { size } = this.segment.file;
    return this.current === this.segments.length - 1 ? Math.min(size, this.lastSize) : size;
  }

  private pieces(): Buffer[] {
    const ranges: number[] = [];
    this.collect(ranges, null);
    return viewsOf(this.arena, ranges);
  }

  private enterNext(): boolean {
    const next = this.segments[this.current + 1];
    if (!next) return false;
    this.current++;
    this.segment = next;
    this.position = 0;
    this.raft = next.base.raft;
    this.kafka = next.base.kafka;
    return true;
  }

  private pageAt(position: number): Page | null {
    const page = this.segment.file.pages.get(Math.floor(position / PAGE_BYTES));
    return page && page.validFrom <= position % PAGE_BYTES ? page : null;
  }

  private readHeader(): boolean {
    const { arena, position, segment } = this;
    const room = this.limit - position;
    const inPage = position % PAGE_BYTES;
    const length = Math.min(room, BATCH_HEADER_BYTES);
    const page = this.pageAt(position);
    this.size = 0;
    this.firstPage = page;
    if (!page) return false;
    this.buffer = arena;
    this.at = page.address + inPage;
    if (inPage + length > PAGE_BYTES) {
      const first = PAGE_BYTES - inPage;
      const next = this.pageAt(position + first);
      if (!next) return false;
      arena.copy(straddling, 0, this.at, this.at + first);
      arena.copy(straddling, first, next.address, next.address + length - first);
      this.buffer = straddling;
      this.at = 0;
    }
    const { buffer, at } = this;
    const largest = Math.min(room, segment.context.sizes.maxEntryBytes);
    if (!isFramed(buffer, at, largest)) throw this.damage('no entry begins there');
    if (!follows(this, buffer, at, segment.compacted) || entryKafkaEnd(buffer, at) > segment.kafka) {
      throw this.damage('its offsets are out of order');
    }
    this.size = entrySize(buffer, at);
    return true;
  }

  /** How the current entry came into the cache, if all of it is there. */
  private whereabouts(): 'missing' | 'written' | 'loaded' {
    const { pages } = this.segment.file;
    let page = this.firstPage;
    if (page === null) return 'missing';
    let { fromDisk } = page;
    for (let rest = (this.position % PAGE_BYTES) + this.size - PAGE_BYTES; rest > 0; rest -= PAGE_BYTES) {
      const next: Page | undefined = pages.get(page.index + 1);
      if (next === undefined || next.validFrom > 0) return 'missing';
      page = next;
      fromDisk ||= page.fromDisk;
    }
    return fromDisk ? 'loaded' : 'written';
  }

  private check(): boolean {
    const whereabouts = this.whereabouts();
    if (whereabouts !== 'loaded') return whereabouts === 'written';
    this.touchedDisk = true;
    if (!this.hasValidChecksum()) throw this.damage('its checksum is wrong');
    if (this.segment.terms?.agreeWith(this, this.buffer, this.at) === false) throw this.damage('its term is wrong');
    return true;
  }

  private hasValidChecksum(): boolean {
    if ((this.position % PAGE_BYTES) + this.size <= PAGE_BYTES) return hasValidChecksum(this.buffer, this.at);
    return checksumOf(sliceOf(this.pieces(), PREFIX_BYTES)) === entryChecksum(this.buffer, this.at);
  }

  private damage(reason: string): DamageError {
    const { context, file } = this.segment;
    return DamageError.at(context.disk.describe(file.path), this.position, this.kafka, reason);
  }
}
