import { Worker } from 'node:worker_threads';
import { type Remote, wrap } from 'comlink';
import type { BucketLocation } from '../../ipc/store-url.js';
import { type ByteRange, type Listed, type ObjectStore, StoreError } from './object-store.js';
import type { Failure, Writer } from './writer-thread.js';

/** The thread loads the SDK once more, which a shard with only small objects is spared. */
const STARTS_THREAD_BYTES = 4 * 2 ** 20;

function settle(failure: Failure | null): void {
  if (failure !== null) throw new StoreError(failure.fault, failure.message);
}

/**
 * A service whose puts and removals move to a thread of their own with the first large object. Signing, encrypting and
 * sending would take as much of a busy shard's loop as its writes do. A body in shared memory crosses without a copy.
 */
export class ThreadedStore implements ObjectStore {
  readonly url: string;
  private writer: Remote<Writer> | null = null;
  private isClosed = false;

  constructor(
    private readonly store: ObjectStore,
    private readonly location: BucketLocation,
  ) {
    this.url = store.url;
  }

  put(key: string, body: Buffer, checksum?: number): Promise<void> {
    if (body.length >= STARTS_THREAD_BYTES && !this.isClosed) this.writer ??= this.startWriter();
    return this.writer?.put(key, body, checksum).then(settle) ?? this.store.put(key, body, checksum);
  }

  remove(key: string): Promise<void> {
    return this.writer?.remove(key).then(settle) ?? this.store.remove(key);
  }

  putIfAbsent(key: string, body: Buffer): Promise<boolean> {
    return this.store.putIfAbsent(key, body);
  }

  get(key: string, range?: ByteRange): Promise<Buffer | null> {
    return this.store.get(key, range);
  }

  stream(key: string, range: ByteRange | undefined, take: (piece: Buffer) => void): Promise<boolean> {
    return this.store.stream(key, range, take);
  }

  list(folder: string): AsyncIterable<Listed> {
    return this.store.list(folder);
  }

  close(): void {
    this.isClosed = true;
    this.store.close();
    void this.writer?.close();
    this.writer = null;
  }

  /** Nobody listens for the thread's errors, so a bug in it ends its shard, as one in the shard would. */
  private startWriter(): Remote<Writer> {
    const { port1, port2: port } = new MessageChannel();
    const workerData = { port, location: this.location };
    new Worker(new URL('./writer-thread.js', import.meta.url), { name: 'uploads', workerData, transferList: [port] });
    return wrap<Writer>(port1);
  }
}
