/** The entry point of a `ThreadedStore`'s thread. */
import { type MessagePort, workerData } from 'node:worker_threads';
import { offer } from '../../ipc/remote.js';
import type { BucketLocation } from '../../ipc/store-url.js';
import { fill } from './fill.js';
import { type Fill, StoreError } from './object-store.js';
import { connectTo } from './services.js';

/** A thrown error would cross without its class and its fault. */
export type Outcome<T> = { value: T } | Pick<StoreError, 'fault' | 'message'>;
/** Sent on comlink's own port, which passes it over, so that it comes before the outcome of its fill. */
export interface Filled {
  readonly fillNumber: number;
  readonly checksum: number;
}
export type StoreThread = typeof thread;

const { port, location } = workerData as { port: MessagePort; location: BucketLocation };
const store = await connectTo(location);

async function outcomeOf<T>(request: Promise<T>): Promise<Outcome<T>> {
  try {
    return { value: await request };
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    return { fault: error.fault, message: error.message };
  }
}

/** A Buffer arrives as a plain view. */
function asBuffers(views: readonly Uint8Array[]): Buffer[] {
  return views.map(({ buffer, byteOffset, length }) => Buffer.from(buffer, byteOffset, length));
}

const thread = {
  isReady: () => true,
  put: (key: string, body: readonly Uint8Array[], checksum?: number) =>
    outcomeOf(store.put(key, asBuffers(body), checksum)),
  remove: (key: string) => outcomeOf(store.remove(key)),
  fill(fillNumber: number, request: Fill): Promise<Outcome<boolean>> {
    const report = (checksum: number): void => port.postMessage({ fillNumber, checksum } satisfies Filled);
    return outcomeOf(fill(store, { ...request, parts: request.parts.map(asBuffers) }, report));
  },
  /** The thread ends once the abandoned requests have been answered. */
  close(): void {
    store.close();
    port.unref();
  },
};

offer(thread, port);
