import type { Background } from '../background.js';
import type { Disk } from '../disk/disk.js';
import type { Sizes } from '../sizes.js';
import type { PagedFile } from './paged-file.js';
import { PAGE_BYTES, type PageCache } from './pages.js';

const USUAL_TRANSFERS = 48;
/** With thousands of busy files, less than this would write each one a block at a time. */
const PAGES_PER_FILE = 1.5;
/** A write costs about as much whatever its size, so each busy file may gather this much, up to twice the usual total. */
const WANTED_PAGES_PER_FILE = 6;

/** Decides which files are written when many share the dirty budget, and flushes the directory that names them. */
export class WriteBehind {
  /** Files with dirty pages and no write in flight, longest waiting first. */
  readonly waiting = new Set<PagedFile>();
  pagesInFlight = 0;
  private currentFlush: Promise<void> = Promise.resolve();
  private nextFlush: Promise<void> | null = null;

  private readonly maxPages: number;
  /** How many pages may wait, and how many more may be on their way to the disk. */
  private readonly usualPages: number;

  constructor(
    private readonly cache: PageCache,
    private readonly disk: Disk,
    private readonly background: Background,
    private readonly directory: string,
    sizes: Sizes,
  ) {
    this.maxPages = cache.dirty.limit;
    this.usualPages = Math.min(this.maxPages / 2, (USUAL_TRANSFERS * sizes.transferBytes) / PAGE_BYTES);
  }

  /** Starts writes while too much waits, early enough that commits seldom have to. */
  relieve(): void {
    const { dirty } = this.cache;
    const files = this.waiting.size;
    const gatheredPages = Math.min(files * WANTED_PAGES_PER_FILE, 2 * this.usualPages);
    const wantedPages = Math.max(this.usualPages, gatheredPages, files * PAGES_PER_FILE);
    const allowedPages = Math.min(wantedPages, this.maxPages - this.usualPages / 2);
    dirty.limit = Math.min(this.maxPages, allowedPages + this.usualPages);
    if (dirty.used - this.pagesInFlight <= allowedPages) return;
    for (const file of this.waiting) {
      file.startWrite();
      if (dirty.used - this.pagesInFlight <= allowedPages) return;
    }
  }

  /** Makes the names of all existing files durable. Callers that arrive during one flush share the next. */
  flushNames(): Promise<void> {
    this.nextFlush ??= this.currentFlush.then(() => {
      this.nextFlush = null;
      this.currentFlush = this.background.flush(() => this.disk.flushDirectory(this.directory));
      return this.currentFlush;
    });
    return this.nextFlush;
  }
}
