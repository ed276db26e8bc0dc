/** The entry point of a `ThreadedStore`'s thread. */
import { type MessagePort, workerData } from 'node:worker_threads';
import { expose } from 'comlink';
import type { BucketLocation } from '../../ipc/store-url.js';
import { StoreError } from './object-store.js';
import { connectTo } from './services.js';

/** A thrown error would cross without its class and its fault. */
export type Failure = Pick<StoreError, 'fault' | 'message'>;
export type Writer = typeof writer;

const { port, location } = workerData as { port: MessagePort; location: BucketLocation };
const store = await connectTo(location);

async function failureOf(request: Promise<void>): Promise<Failure | null> {
  try {
    await request;
    return null;
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    return { fault: error.fault, message: error.message };
  }
}

const writer = {
  put: (key: string, { buffer, byteOffset, length }: Uint8Array, checksum?: number) =>
    failureOf(store.put(key, Buffer.from(buffer, byteOffset, length), checksum)),
  remove: (key: string) => failureOf(store.remove(key)),
  /** The thread ends once the abandoned requests have been answered. */
  close(): void {
    store.close();
    port.unref();
  },
};

expose(writer, port);
