/** Ranged reads of an object, checked. They reject with a `StoreError` or `ObjectDamage`. */
import { crc32c } from '@node-rs/crc32';
import type { ObjectStore } from '../../storage/objects/object-store.js';
import { dataBytesOf, type Extent } from './manifest.js';
import { type Chunk, ObjectDamage, type ObjectIndex, storedIndex } from './stored.js';

type Allocate = (bytes: number) => Buffer;

export async function downloadIndex(store: ObjectStore, key: string, extent: Extent): Promise<ObjectIndex> {
  return storedIndex.decode(key, await store.get(key, { position: dataBytesOf(extent), bytes: extent.indexBytes }));
}

export function downloadChunk(
  store: ObjectStore,
  key: string,
  chunk: Chunk,
  allocate: Allocate = Buffer.allocUnsafeSlow,
): Promise<Buffer> {
  return downloadRun(store, key, [chunk], allocate, (request) => request())[0] as Promise<Buffer>;
}

/**
 * Neighbouring chunks in one request, since each request costs the SDK more than a chunk's bytes do. A chunk resolves
 * as soon as it has come, in a buffer of its own. `schedule` decides when the request starts.
 */
export function downloadRun(
  store: ObjectStore,
  key: string,
  chunks: readonly Chunk[],
  allocate: Allocate,
  schedule: (request: () => Promise<boolean>) => Promise<boolean>,
): Promise<Buffer>[] {
  const awaited: { chunk: Chunk; resolve(bytes: Buffer): void; reject(error: unknown): void }[] = [];
  const arrivals = chunks.map(
    (chunk) => new Promise<Buffer>((resolve, reject) => awaited.push({ chunk, resolve, reject })),
  );
  let target: Buffer | null = null;
  let filled = 0;
  let checksum = 0;
  const take = (piece: Buffer): void => {
    for (let at = 0, [next] = awaited; at < piece.length && next !== undefined; [next] = awaited) {
      target ??= allocate(next.chunk.bytes);
      const copied = piece.copy(target, filled, at);
      // A piece at a time, while it is in the processor's cache.
      checksum = crc32c(piece.subarray(at, at + copied), checksum);
      at += copied;
      filled += copied;
      if (filled < target.length) return;
      awaited.shift();
      if (checksum === next.chunk.checksum) next.resolve(target);
      else next.reject(new ObjectDamage(key, 'is damaged'));
      [target, filled, checksum] = [null, 0, 0];
    }
  };
  const range = { position: chunks[0]?.position ?? 0, bytes: chunks.reduce((sum, { bytes }) => sum + bytes, 0) };
  const failRest = (error: unknown): void => {
    for (const { reject } of awaited.splice(0)) reject(error);
  };
  schedule(() => store.stream(key, range, take)).then((isFound) => {
    if (awaited.length > 0) failRest(new ObjectDamage(key, isFound ? 'is cut short' : 'is missing'));
  }, failRest);
  return arrivals;
}
