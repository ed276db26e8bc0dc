import { crc32c } from '@node-rs/crc32';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { DiskCache } from '../../storage/objects/disk-cache.js';
import { type ObjectStore, StoreError } from '../../storage/objects/object-store.js';
import { extentKey } from './layout.js';
import { DOWNLOADS_AT_ONCE, type Limits, MAX_WAITING_DOWNLOADS } from './limits.js';
import { dataBytesOf, type Extent } from './manifest.js';
import { type Chunk, checked, type ObjectIndex, storedIndex, storedPage } from './stored.js';

/** Roughly how much larger a structure is as objects than as bytes. */
const DECODED_FACTOR = 4;
const ENTRY_BYTES = 512;

/** Objects never change, so what was loaded once is kept, and readers that come together share one load. */
class Shared<Value extends object> {
  private readonly loaded: LRUCache<string, Value>;
  private readonly loading = new Map<string, Promise<Value>>();

  constructor(maxBytes: number) {
    this.loaded = new LRUCache({ maxSize: maxBytes });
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

export async function downloadIndex(store: ObjectStore, key: string, extent: Extent): Promise<ObjectIndex> {
  return storedIndex.decode(key, await store.get(key, { position: dataBytesOf(extent), bytes: extent.indexBytes }));
}

export async function downloadChunk(store: ObjectStore, key: string, chunk: Chunk): Promise<Buffer> {
  return checked(key, await store.get(key, chunk), chunk.checksum);
}

/** One shard's reads from the bucket. They reject with a `StoreError` or `ObjectDamage`. */
export class Downloads {
  readonly counts = { reads: 0, diskHits: 0, chunkDownloads: 0, downloadedBytes: 0 };
  /** When a client's read last failed or timed out for a fault of the store. */
  lastFailureMs = -Infinity;
  private readonly chunks: Shared<Buffer>;
  private readonly indexes: Shared<ObjectIndex>;
  private readonly pages: Shared<Extent[]>;
  private readonly slots = pLimit(DOWNLOADS_AT_ONCE);

  constructor(
    private readonly store: ObjectStore,
    private readonly disk: Pick<DiskCache, 'get' | 'offer' | 'forget'>,
    { memoryCacheBytes }: Limits,
  ) {
    this.chunks = new Shared(memoryCacheBytes);
    this.indexes = new Shared(memoryCacheBytes >> 4);
    this.pages = new Shared(memoryCacheBytes >> 4);
  }

  /** Reading ahead must not delay what a client is waiting for. */
  get hasSpareSlots(): boolean {
    return this.slots.activeCount < DOWNLOADS_AT_ONCE / 2;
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

  chunk(folder: string, extent: Extent, chunk: Chunk): Promise<Buffer> {
    const key = extentKey(folder, extent);
    const name = chunkName(key, chunk);
    return this.chunks.get(name, chunk.bytes, () => this.inSlot(() => this.loadChunk(name, key, chunk)));
  }

  chunkAtHand(folder: string, extent: Extent, chunk: Chunk): Buffer | undefined {
    return this.chunks.peek(chunkName(extentKey(folder, extent), chunk));
  }

  private async loadChunk(name: string, key: string, chunk: Chunk): Promise<Buffer> {
    const cached = await this.disk.get(name);
    if (cached !== null && crc32c(cached) === chunk.checksum) {
      this.counts.diskHits++;
      return cached;
    }
    if (cached !== null) this.disk.forget(name);
    const bytes = await downloadChunk(this.store, key, chunk);
    this.counts.chunkDownloads++;
    this.counts.downloadedBytes += bytes.length;
    void this.disk.offer(name, bytes);
    return bytes;
  }

  private async inSlot<T>(load: () => Promise<T>): Promise<T> {
    if (this.slots.pendingCount < MAX_WAITING_DOWNLOADS) return this.slots(load);
    throw new StoreError('unavailable', `Over ${MAX_WAITING_DOWNLOADS} downloads are waiting for ${this.store.url}.`);
  }
}
