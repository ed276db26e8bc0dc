import pLimit from 'p-limit';
import type { Clock } from '../../ipc/clock.js';
import type { Pieces } from '../../ipc/codec/pieces.js';
import { Borrowed, footprintOf } from '../../storage/cache/borrowed.js';
import type { PageCache } from '../../storage/cache/pages.js';
import { checksumOf } from '../../storage/checksummed.js';
import type { DiskCache } from '../../storage/objects/disk-cache.js';
import { type ObjectStore, StoreError } from '../../storage/objects/object-store.js';
import type { Ration } from '../../storage/ration.js';
import type { Sizes } from '../../storage/sizes.js';
import { extentKey } from './layout.js';
import { LoadedOnce } from './loaded-once.js';
import type { Extent } from './manifest.js';
import { downloadChunk, downloadIndex, downloadRun } from './ranges.js';
import { type Chunk, type ObjectIndex, storedPage } from './stored.js';

export const DOWNLOADS_AT_ONCE = 16;
/** Further reads are refused at once. */
const MAX_WAITING_DOWNLOADS = 4096;
/** Roughly how much larger a structure is as objects than as bytes. */
const DECODED_FACTOR = 4;
const ENTRY_BYTES = 512;
const STREAM_IDLE_MS = 2000;
/** A sequential reader has the run that it is reading and the next in memory, and a little more. */
const RUNS_PER_STREAM = 2.25;
/** Of the pages for downloads. The rest is for chunks that clients wait for, even while reading ahead has stalled. */
const READ_AHEAD_SHARE = 7 / 8;

interface Host {
  readonly clock: Clock;
  readonly sizes: Sizes;
  readonly store: { readonly context: { readonly cache: PageCache; readonly searching: Ration } };
}

function decodedBytes({ indexBytes }: Extent): number {
  return indexBytes * DECODED_FACTOR + ENTRY_BYTES;
}

/** `bytes`, once `filling` has succeeded. */
async function filledOrReleased(bytes: Borrowed, filling: Promise<void>): Promise<Borrowed> {
  try {
    await filling;
    return bytes;
  } catch (error) {
    bytes.release();
    throw error;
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
  private readonly chunks: LoadedOnce<Borrowed>;
  private readonly indexes: LoadedOnce<ObjectIndex>;
  private readonly pages: LoadedOnce<Extent[]>;
  /** When each partition was last read in sequence, oldest first. */
  private readonly streams = new Map<string, number>();
  private readonly slots = pLimit(DOWNLOADS_AT_ONCE);

  constructor(
    private readonly store: ObjectStore,
    private readonly disk: DiskCache,
    private readonly host: Host,
  ) {
    const { chunkCacheBytes, indexCacheBytes } = host.sizes.archive;
    this.chunks = new LoadedOnce(chunkCacheBytes, (bytes) => host.clock.soon(() => bytes.release()));
    this.indexes = new LoadedOnce(indexCacheBytes);
    this.pages = new LoadedOnce(indexCacheBytes);
  }

  get searching(): Ration {
    return this.host.store.context.searching;
  }

  /** Notes a sequential read, and says how many chunks to get at a time for it, so that all such readers fit in memory. */
  runLengthFor(folder: string): number {
    const { streams, host } = this;
    const { objectBytes, chunkBytes, chunkCacheBytes } = host.sizes.archive;
    const nowMs = host.clock.monotonic();
    streams.delete(folder);
    streams.set(folder, nowMs);
    for (const [other, atMs] of streams) {
      if (nowMs - atMs < STREAM_IDLE_MS) break;
      streams.delete(other);
    }
    const fitting = chunkCacheBytes / footprintOf(chunkBytes) / (RUNS_PER_STREAM * streams.size);
    return Math.max(1, Math.floor(Math.min(objectBytes / chunkBytes + 1, fitting)));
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
    const budget = this.cache.downloads;
    const run: { name: string; chunk: Chunk; bytes: Borrowed; target: Pieces }[] = [];
    for (const chunk of chunks) {
      const name = chunkName(key, chunk);
      if (budget.used >= budget.limit * READ_AHEAD_SHARE || this.chunks.has(name)) break;
      if (this.disk.has(name)) {
        if (run.length === 0) this.chunk(folder, extent, chunk).catch(onError);
        break;
      }
      const bytes = new Borrowed(this.cache, chunk.bytes);
      run.push({ name, chunk, bytes, target: bytes.pieces });
    }
    if (run.length === 0) return;
    const arrivals = downloadRun(this.store, key, run, (request) => this.inSlot(request));
    for (const [at, { name, chunk, bytes }] of run.entries()) {
      const arrival = (arrivals[at] as Promise<void>).then(() => {
        this.count(chunk);
        // Most of what is read in sequence is read once, and would only push out what is read often.
        this.disk.offerIfRepeated(name, bytes);
      });
      this.chunks.get(name, footprintOf(chunk.bytes), () => filledOrReleased(bytes, arrival)).catch(onError);
    }
  }

  page(folder: string, page: Extent): Promise<Extent[]> {
    const key = extentKey(folder, page);
    const load = async (): Promise<Extent[]> => storedPage.decode(key, await this.store.get(key));
    return this.pages.get(key, decodedBytes(page), () => this.inSlot(load));
  }

  index(folder: string, extent: Extent): Promise<ObjectIndex> {
    const key = extentKey(folder, extent);
    const load = (): Promise<ObjectIndex> => downloadIndex(this.store, key, extent);
    return this.indexes.get(key, decodedBytes(extent), () => this.inSlot(load));
  }

  /** The bytes stay pinned until the turn of the loop ends in which they are given. */
  async chunk(folder: string, extent: Extent, chunk: Chunk): Promise<Pieces> {
    const key = extentKey(folder, extent);
    const load = async (): Promise<Borrowed> => {
      while (this.cache.downloads.isSpent) await this.cache.downloads.room();
      const bytes = new Borrowed(this.cache, chunk.bytes);
      return filledOrReleased(bytes, this.load(key, chunk, bytes));
    };
    return (await this.chunks.get(chunkName(key, chunk), footprintOf(chunk.bytes), () => this.inSlot(load))).pieces;
  }

  chunkAtHand(folder: string, extent: Extent, chunk: Chunk): Pieces | undefined {
    return this.chunks.peek(chunkName(extentKey(folder, extent), chunk))?.pieces;
  }

  private get cache(): PageCache {
    return this.host.store.context.cache;
  }

  private async load(key: string, chunk: Chunk, bytes: Borrowed): Promise<void> {
    const name = chunkName(key, chunk);
    if ((await this.disk.read(name, bytes.blocks)) && checksumOf(bytes.pieces) === chunk.checksum) {
      this.counts.diskHits++;
      return;
    }
    this.disk.forget(name);
    await downloadChunk(this.store, key, { chunk, target: bytes.pieces });
    this.count(chunk);
    this.disk.offer(name, bytes);
  }

  private count(downloaded: Chunk): void {
    this.counts.chunkDownloads++;
    this.counts.downloadedBytes += downloaded.bytes;
  }

  private async inSlot<T>(load: () => Promise<T>): Promise<T> {
    if (this.slots.pendingCount < MAX_WAITING_DOWNLOADS) return this.slots(load);
    throw new StoreError('unavailable', `Over ${MAX_WAITING_DOWNLOADS} downloads are waiting for ${this.store.url}.`);
  }
}
