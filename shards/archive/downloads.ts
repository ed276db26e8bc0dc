import { crc32c } from '@node-rs/crc32';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Clock } from '../../ipc/clock.js';
import type { DiskCache } from '../../storage/objects/disk-cache.js';
import { type ObjectStore, StoreError } from '../../storage/objects/object-store.js';
import { ChunkBuffers } from './chunk-buffers.js';
import { extentKey } from './layout.js';
import { DOWNLOADS_AT_ONCE, type Limits, MAX_WAITING_DOWNLOADS } from './limits.js';
import type { Extent } from './manifest.js';
import { downloadChunk, downloadIndex, downloadRun } from './ranges.js';
import { type Chunk, type ObjectIndex, storedPage } from './stored.js';

/** Roughly how much larger a structure is as objects than as bytes. */
const DECODED_FACTOR = 4;
const ENTRY_BYTES = 512;
const STREAM_IDLE_MS = 2000;
/** A sequential reader has the run that it is reading and the next in memory, and a little more. */
const RUNS_PER_STREAM = 2.25;

/** Objects never change, so what was loaded once is kept, and readers that come together share one load. */
class Shared<Value extends object> {
  private readonly loaded: LRUCache<string, Value>;
  private readonly loading = new Map<string, Promise<Value>>();

  constructor(maxBytes: number, dispose?: (value: Value) => void) {
    this.loaded = new LRUCache({ maxSize: maxBytes, dispose });
  }

  /** Counts as a use. */
  has(key: string): boolean {
    return this.loaded.get(key) !== undefined || this.loading.has(key);
  }

  peek(key: string): Value | undefined {
    return this.loaded.get(key);
  }

  get(key: string, bytes: number, load: () => Promise<Value>): Promise<Value> {
    const known = this.loaded.get(key) ?? this.loading.get(key);
    if (known !== undefined) return Promise.resolve(known);
    const loading = load()
      .then((value) => {
        this.loaded.set(key, value, { size: bytes + ENTRY_BYTES });
        return value;
      })
      .finally(() => this.loading.delete(key));
    this.loading.set(key, loading);
    return loading;
  }
}

function chunkName(key: string, { position }: Chunk): string {
  return `${key}@${position}`;
}

/** One shard's reads from the bucket. They reject with a `StoreError` or `ObjectDamage`. */
export class Downloads {
  readonly counts = { reads: 0, diskHits: 0, chunkDownloads: 0, downloadedBytes: 0 };
  /** When a client's read last failed or timed out for a fault of the store. */
  lastFailureMs = -Infinity;
  private readonly buffers: ChunkBuffers;
  private readonly chunks: Shared<Buffer>;
  private readonly indexes: Shared<ObjectIndex>;
  private readonly pages: Shared<Extent[]>;
  /** When each partition was last read in sequence, oldest first. */
  private readonly streams = new Map<string, number>();
  private readonly slots = pLimit(DOWNLOADS_AT_ONCE);

  constructor(
    private readonly store: ObjectStore,
    private readonly disk: DiskCache,
    private readonly clock: Clock,
    private readonly limits: Limits,
  ) {
    const { memoryCacheBytes } = limits;
    this.buffers = new ChunkBuffers(clock, limits.chunkBytes);
    this.chunks = new Shared(memoryCacheBytes, this.buffers.giveBack);
    this.indexes = new Shared(memoryCacheBytes >> 4);
    this.pages = new Shared(memoryCacheBytes >> 4);
  }

  /** Notes a sequential read, and says how many chunks to get at a time for it, so that all such readers fit in memory. */
  runLengthFor(folder: string): number {
    const { streams, limits } = this;
    const nowMs = this.clock.monotonic();
    streams.delete(folder);
    streams.set(folder, nowMs);
    for (const [other, atMs] of streams) {
      if (nowMs - atMs < STREAM_IDLE_MS) break;
      streams.delete(other);
    }
    const runBytes = Math.min(
      limits.objectBytes + limits.chunkBytes,
      limits.memoryCacheBytes / (RUNS_PER_STREAM * streams.size),
    );
    return Math.max(1, Math.floor(runBytes / limits.chunkBytes));
  }

  /** Whether the chunk is in memory or on its way there. Asking keeps it longer than those that have been read. */
  isNear(folder: string, extent: Extent, chunk: Chunk): boolean {
    return this.chunks.has(chunkName(extentKey(folder, extent), chunk));
  }

  /** Starts on as many of `chunks`, which are neighbours, as one request can bring. */
  readAhead(folder: string, extent: Extent, chunks: readonly Chunk[], onError: (error: unknown) => void): void {
    // It must not delay what a client is waiting for.
    if (this.slots.activeCount >= DOWNLOADS_AT_ONCE / 2) return;
    const key = extentKey(folder, extent);
    const end = chunks.findIndex(
      (chunk) => this.chunks.has(chunkName(key, chunk)) || this.disk.has(chunkName(key, chunk)),
    );
    const run = end < 0 ? chunks : chunks.slice(0, end);
    if (run.length === 0) this.chunk(folder, extent, chunks[0] as Chunk).catch(onError);
    const arrivals =
      run.length === 0 ? [] : downloadRun(this.store, key, run, this.buffers.take, (request) => this.inSlot(request));
    for (const [at, chunk] of run.entries()) {
      const name = chunkName(key, chunk);
      this.chunks
        .get(name, this.buffers.footprintOf(chunk.bytes), async () =>
          this.keepIfRepeated(name, await (arrivals[at] as Promise<Buffer>)),
        )
        .catch(onError);
    }
  }

  page(folder: string, page: Extent): Promise<Extent[]> {
    const key = extentKey(folder, page);
    const load = async (): Promise<Extent[]> => storedPage.decode(key, await this.store.get(key));
    return this.pages.get(key, page.indexBytes * DECODED_FACTOR, () => this.inSlot(load));
  }

  index(folder: string, extent: Extent): Promise<ObjectIndex> {
    const key = extentKey(folder, extent);
    const load = (): Promise<ObjectIndex> => downloadIndex(this.store, key, extent);
    return this.indexes.get(key, extent.indexBytes * DECODED_FACTOR, () => this.inSlot(load));
  }

  /** The bytes are valid until the turn of the loop ends in which they are given. */
  chunk(folder: string, extent: Extent, chunk: Chunk): Promise<Buffer> {
    const key = extentKey(folder, extent);
    const name = chunkName(key, chunk);
    return this.chunks.get(name, this.buffers.footprintOf(chunk.bytes), () =>
      this.inSlot(() => this.loadChunk(name, key, chunk)),
    );
  }

  chunkAtHand(folder: string, extent: Extent, chunk: Chunk): Buffer | undefined {
    return this.chunks.peek(chunkName(extentKey(folder, extent), chunk));
  }

  private async loadChunk(name: string, key: string, chunk: Chunk): Promise<Buffer> {
    const cached = await this.disk.get(name, this.buffers.take);
    if (cached !== null && crc32c(cached) === chunk.checksum) {
      this.counts.diskHits++;
      return cached;
    }
    if (cached !== null) this.disk.forget(name);
    const bytes = await downloadChunk(this.store, key, chunk, this.buffers.take);
    this.count(bytes);
    this.disk.offer(name, bytes);
    return bytes;
  }

  /** Most of what is read in sequence is read once, and would only push out of the disk cache what is read often. */
  private keepIfRepeated(name: string, bytes: Buffer): Buffer {
    this.count(bytes);
    this.disk.offerIfRepeated(name, bytes);
    return bytes;
  }

  private count(downloaded: Buffer): void {
    this.counts.chunkDownloads++;
    this.counts.downloadedBytes += downloaded.length;
  }

  private async inSlot<T>(load: () => Promise<T>): Promise<T> {
    if (this.slots.pendingCount < MAX_WAITING_DOWNLOADS) return this.slots(load);
    throw new StoreError('unavailable', `Over ${MAX_WAITING_DOWNLOADS} downloads are waiting for ${this.store.url}.`);
  }
}
