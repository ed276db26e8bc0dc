import { LRUCache } from 'lru-cache';
import { copyInto } from '../../ipc/codec/bytes.js';
import { ceilToBlock, type Disk } from '../disk/disk.js';

/** A disk slower than the downloads must not make them queue up in memory. */
const MAX_WAITING_WRITES = 8;
const MAX_FILES = 100_000;

export interface DiskCacheOptions {
  readonly disk: Disk;
  /** The cache's own, and empty or missing at the start. */
  readonly directory: string;
  readonly maxBytes: number;
  /** The size of one read or write, in whole blocks. */
  readonly transferBytes: number;
  /** While this is false, nothing is written. */
  hasRoom(): boolean;
  /** The cache is only ever a shortcut, so a failure is reported and then counts as a miss. */
  onError(error: unknown): void;
}

interface CachedFile {
  readonly path: string;
  readonly bytes: number;
}

/**
 * Recently downloaded pieces of objects, one to a file. Nothing is flushed: the reader checks what it gets. Direct I/O
 * took a fraction of the processor time of filling the system's cache.
 */
export class DiskCache {
  private readonly files: LRUCache<string, CachedFile>;
  /** What was offered once and not kept, as far back as the cache would have held it. */
  private readonly passedOver: LRUCache<string, true>;
  /** One operation at a time: a write follows the removals that make its room, and precedes its own reads and removal. */
  private queue: Promise<unknown> = Promise.resolve();
  private staging: Buffer | undefined;
  private waitingWrites = 0;
  private nextFile = 0;

  constructor(private readonly options: DiskCacheOptions) {
    this.files = new LRUCache({
      maxSize: Math.max(1, options.maxBytes),
      dispose: ({ path }) => void this.inTurn(null, () => options.disk.remove(path)),
    });
    this.passedOver = new LRUCache({ maxSize: Math.max(1, options.maxBytes) });
  }

  get bytes(): number {
    return this.files.calculatedSize;
  }

  has(key: string): boolean {
    return this.files.has(key);
  }

  async get(key: string, allocate: (bytes: number) => Buffer): Promise<Buffer | null> {
    const file = this.files.get(key);
    if (file === undefined) return null;
    return this.inTurn(key, async () => {
      const bytes = allocate(file.bytes);
      for (const [at, part, blocks] of this.transfers(bytes)) {
        if ((await this.options.disk.read(file.path, at, [blocks])) < part.length) return null;
        copyInto(part, 0, blocks.subarray(0, part.length));
      }
      return bytes;
    });
  }

  /**
   * Keeps `bytes` unless the disk is behind or full. The files together never exceed the limit. If `bytes` are
   * reused before they are written, the file fails its reader's check.
   */
  offer(key: string, bytes: Buffer): void {
    const { disk, directory, maxBytes, hasRoom } = this.options;
    const size = this.chargeFor(bytes);
    if (size > maxBytes || !hasRoom() || this.files.has(key) || this.waitingWrites >= MAX_WAITING_WRITES) return;
    const path = `${directory}/${this.nextFile++}`;
    this.files.set(key, { path, bytes: bytes.length }, { size });
    this.waitingWrites++;
    void this.inTurn(key, async () => {
      this.waitingWrites--;
      if (this.staging === undefined) await disk.makeDirectory(directory);
      for (const [at, part, blocks] of this.transfers(bytes)) {
        copyInto(blocks, 0, part);
        await disk.write(path, at, [blocks]);
      }
    });
  }

  /** Like `offer`, from the second time on. */
  offerIfRepeated(key: string, bytes: Buffer): void {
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

  private chargeFor(bytes: Buffer): number {
    return Math.max(ceilToBlock(bytes.length), Math.ceil(this.options.maxBytes / MAX_FILES), 1);
  }

  private *transfers(bytes: Buffer): Generator<[at: number, part: Buffer, blocks: Buffer]> {
    const { disk, transferBytes } = this.options;
    this.staging ??= disk.allocate(transferBytes);
    for (let at = 0; at < bytes.length; at += transferBytes) {
      const part = bytes.subarray(at, at + transferBytes);
      yield [at, part, this.staging.subarray(0, ceilToBlock(part.length))];
    }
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
