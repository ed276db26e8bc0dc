import { LRUCache } from 'lru-cache';
import { lengthOf, type Pieces } from '../../ipc/codec/pieces.js';
import type { Borrowed } from '../cache/borrowed.js';
import type { Disk } from '../disk/disk.js';

/** A disk slower than the downloads must not make them queue up in memory. */
const MAX_WAITING_WRITES = 8;
const MAX_FILES = 100_000;

export interface DiskCacheOptions {
  readonly disk: Disk;
  /** The cache's own, and empty or missing at the start. */
  readonly directory: string;
  readonly maxBytes: number;
  /** While this is false, nothing is written. */
  hasRoom(): boolean;
  /** The cache is only ever a shortcut, so a failure is reported and then counts as a miss. */
  onError(error: unknown): void;
}

/**
 * Recently downloaded pieces of objects, one to a file. Nothing is flushed: the reader checks what it gets. Direct I/O
 * took a fraction of the processor time of filling the system's cache.
 */
export class DiskCache {
  /** Paths, by key. */
  private readonly files: LRUCache<string, string>;
  /** What was offered once and not kept, as far back as the cache would have held it. */
  private readonly passedOver: LRUCache<string, true>;
  /** One operation at a time: a write follows the removals that make its room, and precedes its own reads and removal. */
  private queue: Promise<unknown> = Promise.resolve();
  private hasDirectory = false;
  private waitingWrites = 0;
  private nextFile = 0;

  constructor(private readonly options: DiskCacheOptions) {
    this.files = new LRUCache({
      maxSize: Math.max(1, options.maxBytes),
      dispose: (path) => void this.inTurn(null, () => options.disk.remove(path)),
    });
    this.passedOver = new LRUCache({ maxSize: Math.max(1, options.maxBytes) });
  }

  get bytes(): number {
    return this.files.calculatedSize;
  }

  has(key: string): boolean {
    return this.files.has(key);
  }

  /** Whether `blocks` were filled from the cache. */
  async read(key: string, blocks: Pieces): Promise<boolean> {
    const path = this.files.get(key);
    if (path === undefined) return false;
    return (await this.inTurn(key, () => this.options.disk.read(path, 0, blocks))) === lengthOf(blocks);
  }

  /** Keeps `bytes` unless the disk is behind or full. The files together never exceed the limit. */
  offer(key: string, bytes: Borrowed): void {
    const { disk, directory, maxBytes, hasRoom } = this.options;
    const size = this.chargeFor(bytes);
    if (size > maxBytes || !hasRoom() || this.files.has(key) || this.waitingWrites >= MAX_WAITING_WRITES) return;
    const path = `${directory}/${this.nextFile++}`;
    this.files.set(key, path, { size });
    this.waitingWrites++;
    bytes.hold();
    void this.inTurn(key, async () => {
      this.waitingWrites--;
      if (!this.hasDirectory) await disk.makeDirectory(directory);
      this.hasDirectory = true;
      await disk.write(path, 0, bytes.blocks);
    }).then(() => bytes.release());
  }

  /** Like `offer`, from the second time on. */
  offerIfRepeated(key: string, bytes: Borrowed): void {
    if (this.passedOver.delete(key)) this.offer(key, bytes);
    else this.passedOver.set(key, true, { size: this.chargeFor(bytes) });
  }

  forget(key: string): void {
    this.files.delete(key);
  }

  /** Gives the space back, as when the disk is nearly full. */
  clear(): void {
    this.files.clear();
  }

  /** Resolves once no file operation is under way. */
  async settle(): Promise<void> {
    await this.queue;
  }

  private chargeFor({ blocks }: Borrowed): number {
    return Math.max(lengthOf(blocks), Math.ceil(this.options.maxBytes / MAX_FILES), 1);
  }

  private inTurn<T>(key: string | null, operation: () => Promise<T>): Promise<T | null> {
    const result = this.queue.then(operation).catch((error) => {
      this.options.onError(error);
      if (key !== null) this.forget(key);
      return null;
    });
    this.queue = result;
    return result;
  }
}
