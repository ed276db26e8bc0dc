import type { Background } from '../background.js';
import type { Disk } from '../disk/disk.js';
import type { PagedFile } from './paged-file.js';
import type { PageCache } from './pages.js';

/** Decides which files are written when many share the dirty budget, and flushes the directory that names them. */
export class WriteBehind {
  /** Files with dirty pages and no write in flight, longest waiting first. */
  readonly waiting = new Set<PagedFile>();
  pagesInFlight = 0;
  private currentFlush: Promise<void> = Promise.resolve();
  private nextFlush: Promise<void> | null = null;

  constructor(
    private readonly cache: PageCache,
    private readonly disk: Disk,
    private readonly background: Background,
    private readonly directory: string,
  ) {}

  /** Keeps half the budget free or being freed, so that commits seldom have to wait. */
  relieve(): void {
    const { dirty } = this.cache;
    if ((dirty.used - this.pagesInFlight) * 2 <= dirty.limit) return;
    for (const file of this.waiting) {
      file.startWrite();
      if ((dirty.used - this.pagesInFlight) * 2 <= dirty.limit) return;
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
