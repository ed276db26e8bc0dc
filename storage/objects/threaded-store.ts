import { isSharedArrayBuffer } from 'node:util/types';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Remote } from 'comlink';
import { lengthOf, type Pieces } from '../../ipc/codec/pieces.js';
import { remoteAt } from '../../ipc/remote.js';
import type { BucketLocation } from '../../ipc/store-url.js';
import {
  type Body,
  type ByteRange,
  type Fill,
  type Listed,
  type ObjectStore,
  piecesOf,
  StoreError,
} from './object-store.js';
import type { Filled, Outcome, StoreThread } from './store-thread.js';

/** The thread loads the SDK once more, which a shard with only small objects is spared. */
const STARTS_THREAD_BYTES = 4 * 2 ** 20;

function settle<T>(outcome: Outcome<T>): T {
  if ('value' in outcome) return outcome.value;
  throw new StoreError(outcome.fault, outcome.message);
}

/**
 * A service whose transfers move to a thread of their own with the first large one. Signing, encrypting, sending and
 * checking would take as much of a busy shard's loop as its own work does. Shared memory crosses without a copy.
 */
export class ThreadedStore implements ObjectStore {
  readonly url: string;
  private thread: Remote<StoreThread> | null = null;
  /** A reader does not wait for the thread to load. */
  private isReady = false;
  private isClosed = false;
  private readonly fills = new Map<number, (checksum: number) => void>();
  private fillCount = 0;

  constructor(
    private readonly store: ObjectStore,
    private readonly location: BucketLocation,
  ) {
    this.url = store.url;
  }

  put(key: string, body: Body, checksum?: number): Promise<void> {
    const pieces = piecesOf(body);
    return (
      this.threadFor(pieces)
        ?.put(key, pieces, checksum)
        .then(settle<void>) ?? this.store.put(key, body, checksum)
    );
  }

  remove(key: string): Promise<void> {
    return this.thread?.remove(key).then(settle<void>) ?? this.store.remove(key);
  }

  fillOnThread(request: Fill, onFilled: (checksum: number) => void): Promise<boolean> | null {
    const targets = request.parts.flat();
    const thread = targets.every(({ buffer }) => isSharedArrayBuffer(buffer)) ? this.threadFor(targets) : null;
    if (thread === null || !this.isReady) return null;
    const fillNumber = this.fillCount++;
    this.fills.set(fillNumber, onFilled);
    return thread
      .fill(fillNumber, request)
      .finally(() => this.fills.delete(fillNumber))
      .then(settle<boolean>);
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
    void this.thread?.close();
    this.thread = null;
  }

  private threadFor(transfer: Pieces): Remote<StoreThread> | null {
    if (!this.isClosed && lengthOf(transfer) >= STARTS_THREAD_BYTES) this.thread ??= this.startThread();
    return this.thread;
  }

  /** Nobody listens for the thread's errors, so a bug in it ends its shard, as one in the shard would. */
  private startThread(): Remote<StoreThread> {
    const { port1, port2: port } = new MessageChannel();
    const workerData = { port, location: this.location };
    new Worker(new URL('./store-thread.js', import.meta.url), { name: 'bucket', workerData, transferList: [port] });
    port1.on('message', ({ fillNumber, checksum }: Filled) => this.fills.get(fillNumber)?.(checksum));
    const thread = remoteAt<StoreThread>(port1);
    void thread.isReady().then((isReady) => {
      this.isReady = isReady;
    });
    return thread;
  }
}
