import type { Pieces } from '../../ipc/codec/pieces.js';
import { checksumOf } from '../checksummed.js';

/** Its memory must not change until the write has settled. */
export type Body = Buffer | Pieces;

/** Memory for the bytes of an object from `position` on. Each part has at least one byte, and its own checksum. */
export interface Fill {
  readonly key: string;
  readonly position: number;
  readonly parts: readonly Pieces[];
}

export interface ByteRange {
  readonly position: number;
  /** At least one. */
  readonly bytes: number;
}

/** An object, or a folder: a prefix that objects share up to a slash. */
export type Listed =
  { readonly name: string; readonly bytes: number } | { readonly name: string; readonly bytes: null };

/**
 * A bucket, below a prefix. Keys are paths of plain ASCII names. A write is atomic, durable once it resolves, and seen
 * at once by reads and listings. Every method rejects with a `StoreError`, after which a write may still take effect.
 */
export interface ObjectStore {
  /** As the operator gave it. It holds no secret. */
  readonly url: string;
  /** `checksum` is the CRC32C of `body`, if that is known. A body that differs is refused. */
  put(key: string, body: Body, checksum?: number): Promise<void>;
  /** False, with nothing changed, if the key exists. */
  putIfAbsent(key: string, body: Buffer): Promise<boolean>;
  /** Null if the key is missing. A range that passes the end of the object gives fewer bytes. */
  get(key: string, range?: ByteRange): Promise<Buffer | null>;
  /** Like `get`, but hands the bytes to `take` as they come, each piece for that call only. False if the key is missing. */
  stream(key: string, range: ByteRange | undefined, take: (piece: Buffer) => void): Promise<boolean>;
  /** Does what `fill` does, without taking this thread's time. Null if it cannot. */
  fillOnThread?(request: Fill, onFilled: (checksum: number) => void): Promise<boolean> | null;
  /** What lies directly in `folder`, which ends in a slash or is empty. Objects come in order of name. */
  list(folder: string): AsyncIterable<Listed>;
  /** Does nothing if the key is missing. */
  remove(key: string): Promise<void>;
  /** Abandons the requests under way. */
  close(): void;
}

/** `denied` and `noBucket` need an operator; `unavailable` may pass by itself. */
export type StoreFault = 'denied' | 'noBucket' | 'unavailable';

export class StoreError extends Error {
  override readonly name = 'StoreError';

  constructor(
    readonly fault: StoreFault,
    message: string,
  ) {
    super(message);
  }
}

export function piecesOf(body: Body): Pieces {
  return Buffer.isBuffer(body) ? [body] : body;
}

export async function listAll(store: ObjectStore, folder: string): Promise<Listed[]> {
  const all: Listed[] = [];
  for await (const listed of store.list(folder)) all.push(listed);
  return all;
}

/** `get`, for a store that has `stream`. */
export async function gather(store: ObjectStore, key: string, range?: ByteRange): Promise<Buffer | null> {
  const pieces: Buffer[] = [];
  return (await store.stream(key, range, (piece) => pieces.push(Buffer.from(piece)))) ? Buffer.concat(pieces) : null;
}

/** For stores that cannot check a CRC32C themselves. */
export function requireIntact(key: string, body: Body, checksum: number | undefined): void {
  if (checksum === undefined || checksumOf(piecesOf(body)) === checksum) return;
  throw new StoreError('unavailable', `${key} was not uploaded, since it does not match its checksum in memory.`);
}
