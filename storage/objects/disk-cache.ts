import { LRUCache } from 'lru-cache';
import { ceilToBlock, type Disk } from '../disk/disk.js';

/** A disk slower than the downloads must not make them queue up in memory. */
const MAX_WRITES_AT_ONCE = 4;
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

/** Recently downloaded pieces of objects, one to a file. Nothing is flushed: the reader checks what it gets. */
export class DiskCache {
  private readonly files: LRUCache<string, string>;
  private readonly writing = new Set<string>();
  private changes: Promise<unknown> = Promise.resolve();
  private nextFile = 0;

  constructor(private readonly options: DiskCacheOptions) {
    this.files = new LRUCache({
      maxSize: Math.max(1, options.maxBytes),
      dispose: (path) => {
        this.changes = this.changes.then(() => options.disk.remove(path)).catch(options.onError);
      },
    });
  }

  get bytes(): number {
    return this.files.calculatedSize;
  }

  async get(key: string): Promise<Buffer | null> {
    const path = this.files.get(key);
    if (path === undefined || this.writing.has(path)) return null;
    return this.options.disk.readFile(path).catch((error) => this.fail(key, error));
  }

  /** Never rejects. Room is made first, so the files together never exceed the limit. */
  async offer(key: string, bytes: Buffer): Promise<void> {
    const { disk, directory, maxBytes, hasRoom } = this.options;
    const size = Math.max(ceilToBlock(bytes.length), Math.ceil(maxBytes / MAX_FILES), 1);
    if (size > maxBytes || !hasRoom() || this.files.has(key) || this.writing.size >= MAX_WRITES_AT_ONCE) return;
    const path = `${directory}/${this.nextFile++}`;
    this.writing.add(path);
    this.files.set(key, path, { size });
    // In line with the removals, so that it follows those that make its room and precedes its own.
    this.changes = this.changes
      .then(() => disk.makeDirectory(directory))
      .then(() => disk.writeFile(path, bytes))
      .catch((error) => this.fail(key, error))
      .finally(() => this.writing.delete(path));
    await this.changes;
  }

  forget(key: string): void {
    this.files.delete(key);
  }

  /** Gives the space back, as when the disk is nearly full. Resolves once no file operation is under way. */
  async clear(): Promise<void> {
    this.files.clear();
    await this.changes;
  }

  private fail(key: string, error: unknown): null {
    this.options.onError(error);
    this.forget(key);
    return null;
  }
}
