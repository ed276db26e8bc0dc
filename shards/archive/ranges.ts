/** Ranged reads of an object, checked. They reject with a `StoreError` or `ObjectDamage`. */
import type { Pieces } from '../../ipc/codec/pieces.js';
import { fill } from '../../storage/objects/fill.js';
import type { ObjectStore } from '../../storage/objects/object-store.js';
import { dataBytesOf, type Extent } from './manifest.js';
import { type Chunk, ObjectDamage, type ObjectIndex, storedIndex } from './stored.js';

/** A chunk, and memory of exactly its size. */
export interface Wanted {
  readonly chunk: Chunk;
  readonly target: Pieces;
}

export async function downloadIndex(store: ObjectStore, key: string, extent: Extent): Promise<ObjectIndex> {
  return storedIndex.decode(key, await store.get(key, { position: dataBytesOf(extent), bytes: extent.indexBytes }));
}

export function downloadChunk(store: ObjectStore, key: string, wanted: Wanted): Promise<void> {
  return downloadRun(store, key, [wanted], (request) => request())[0] as Promise<void>;
}

/**
 * Neighbouring chunks in one request, since each request costs the SDK more than a chunk's bytes do. A chunk settles as
 * soon as nothing more is written to its target. `schedule` decides when the request starts.
 */
export function downloadRun(
  store: ObjectStore,
  key: string,
  run: readonly Wanted[],
  schedule: (request: () => Promise<boolean>) => Promise<boolean>,
): Promise<void>[] {
  const awaited: { chunk: Chunk; resolve(): void; reject(error: unknown): void }[] = [];
  const arrivals = run.map(
    ({ chunk }) => new Promise<void>((resolve, reject) => awaited.push({ chunk, resolve, reject })),
  );
  const onFilled = (checksum: number): void => {
    const next = awaited.shift();
    if (checksum === next?.chunk.checksum) next.resolve();
    else next?.reject(new ObjectDamage(key, 'is damaged'));
  };
  const failRest = (error: unknown): void => {
    for (const { reject } of awaited.splice(0)) reject(error);
  };
  const request = { key, position: run[0]?.chunk.position ?? 0, parts: run.map(({ target }) => target) };
  schedule(() => store.fillOnThread?.(request, onFilled) ?? fill(store, request, onFilled)).then((isFound) => {
    if (awaited.length > 0) failRest(new ObjectDamage(key, isFound ? 'is cut short' : 'is missing'));
  }, failRest);
  return arrivals;
}
