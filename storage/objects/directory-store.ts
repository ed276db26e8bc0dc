import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { link, mkdir, open, readdir, rename, rm, rmdir, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { sliceOf } from '../../ipc/codec/pieces.js';
import type { DirectoryLocation } from '../../ipc/store-url.js';
import { hasCode } from '../disk/disk.js';
import type { Throttle } from '../disk/throttle.js';
import { drain } from './drain.js';
import {
  type Body,
  type ByteRange,
  gather,
  type Listed,
  type ObjectStore,
  piecesOf,
  requireIntact,
  StoreError,
} from './object-store.js';
import { causeOf } from './requests.js';

/** Where objects are written before they get their names. */
const PARTIAL = '.partial';
/** Other nodes may share the directory, so only a partial file this old is surely abandoned. */
const ABANDONED_AFTER_MS = 3_600_000;
const READ_BYTES = 2 ** 20;
const FILE_MODE = 0o600;
const DIRECTORY_MODE = 0o700;

function unless<T>(codes: string[], operation: Promise<T>): Promise<T | null> {
  return operation.catch((error) => (hasCode(error, ...codes) ? null : Promise.reject(error)));
}

async function flushDirectory(path: string): Promise<void> {
  const directory = await open(path, 'r');
  await directory.sync().finally(() => directory.close());
}

async function writeDurably(path: string, body: Body): Promise<void> {
  const file = await open(path, 'wx', FILE_MODE);
  try {
    for (let rest = [...piecesOf(body)]; rest.length > 0;) rest = sliceOf(rest, (await file.writev(rest)).bytesWritten);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** Objects as files. The nodes of a cluster must all see the same directory. */
export class DirectoryStore implements ObjectStore {
  private constructor(
    readonly url: string,
    private readonly root: string,
    private readonly throttle: Throttle,
  ) {}

  /** Only this makes the root. If it vanishes later, as an unmounted share does, the store is down and not empty. */
  static async open({ url, directory }: DirectoryLocation, throttle: Throttle): Promise<DirectoryStore> {
    const store = new DirectoryStore(url, resolve(directory), throttle);
    const partial = join(store.root, PARTIAL);
    await store.run(async () => {
      const firstMade = await mkdir(partial, { recursive: true, mode: DIRECTORY_MODE });
      for (let made = partial; firstMade !== undefined && made.startsWith(firstMade); made = dirname(made)) {
        await flushDirectory(dirname(made));
      }
      for (const name of await readdir(partial)) {
        const file = await unless(['ENOENT'], stat(join(partial, name)));
        if (file !== null && file.mtimeMs < Date.now() - ABANDONED_AFTER_MS)
          await rm(join(partial, name), { force: true });
      }
    });
    return store;
  }

  async put(key: string, body: Body, checksum?: number): Promise<void> {
    requireIntact(key, body, checksum);
    await this.write(key, body, rename);
  }

  async putIfAbsent(key: string, body: Buffer): Promise<boolean> {
    return (await this.write(key, body, (from, to) => unless(['EEXIST'], link(from, to)))) !== null;
  }

  get(key: string, range?: ByteRange): Promise<Buffer | null> {
    return gather(this, key, range);
  }

  stream(key: string, range: ByteRange | undefined, take: (piece: Buffer) => void): Promise<boolean> {
    const options = {
      start: range?.position,
      end: range && range.position + range.bytes - 1,
      highWaterMark: READ_BYTES,
    };
    const read = (): Promise<void> => drain(createReadStream(join(this.root, key), options), take);
    return this.run(async () => (await this.unlessMissing(read())) !== null);
  }

  async *list(folder: string): AsyncIterable<Listed> {
    const names = await this.run(() => this.unlessMissing(readdir(join(this.root, folder))));
    // Hidden names are ours, or belong to the file system or to a file manager.
    for (const name of (names ?? []).filter((each) => !each.startsWith('.')).sort()) {
      const found = await this.run(() => this.unlessMissing(stat(join(this.root, folder, name))));
      if (found !== null) yield found.isDirectory() ? { name, bytes: null } : { name, bytes: found.size };
    }
  }

  remove(key: string): Promise<void> {
    return this.run(async () => {
      const path = join(this.root, key);
      await this.unlessMissing(rm(path));
      // As in a bucket, a folder lasts only while it holds something.
      for (let folder = dirname(path); folder !== this.root; folder = dirname(folder)) {
        if ((await unless(['ENOTEMPTY', 'EEXIST', 'ENOENT'], rmdir(folder))) === null) break;
      }
    });
  }

  close(): void {
    // File operations cannot be abandoned, and no descriptor outlives one.
  }

  private write<T>(key: string, body: Body, giveName: (from: string, to: string) => Promise<T>): Promise<T> {
    return this.run(async () => {
      const partial = join(this.root, PARTIAL, randomUUID());
      const path = join(this.root, key);
      try {
        await writeDurably(partial, body);
        await mkdir(dirname(path), { recursive: true, mode: DIRECTORY_MODE });
        const result = await giveName(partial, path);
        // Every level, since another writer may have made a folder and not flushed it yet.
        for (let named = path; named !== this.root; named = dirname(named)) await flushDirectory(dirname(named));
        return result;
      } finally {
        await rm(partial, { force: true });
      }
    });
  }

  private async unlessMissing<T>(operation: Promise<T>): Promise<T | null> {
    const result = await unless(['ENOENT'], operation);
    if (result === null) await stat(join(this.root, PARTIAL));
    return result;
  }

  private run<T>(operation: () => Promise<T>): Promise<T> {
    return this.throttle.run(operation).catch((error) => {
      const cause = causeOf(error);
      if (hasCode(error, 'EACCES', 'EPERM', 'EROFS')) {
        throw new StoreError('denied', `Access to ${this.url} was denied (${cause}). Let this user write there.`);
      }
      if (hasCode(error, 'ENOTDIR', 'EEXIST')) {
        throw new StoreError('noBucket', `${this.url} is not a directory (${cause}). Correct --tiered-storage.`);
      }
      throw new StoreError('unavailable', `The store ${this.url} is unavailable (${cause}).`);
    });
  }
}
