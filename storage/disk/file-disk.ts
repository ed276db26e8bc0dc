import fs from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, statfs, unlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { sliceOf } from '../../ipc/codec/pieces.js';
import { closeDescriptor, Descriptors } from './descriptors.js';
import { BLOCK_BYTES, type Disk, type DurableFile, hasCode, type Space } from './disk.js';
import { allocateAligned } from './memory.js';
import { Throttle } from './throttle.js';

const FILE_MODE = 0o600;
const DIRECTORY_MODE = 0o700;
const { O_CREAT, O_DIRECT = 0, O_DSYNC, O_RDONLY, O_RDWR } = fs.constants;

const open = promisify(fs.open);
const fstat = promisify(fs.fstat);
const fsync = promisify(fs.fsync);
const fdatasync = promisify(fs.fdatasync);
const written = promisify(writeFully);
const writtenDurably = promisify(writeThrough);

export interface FileDiskOptions {
  readonly directory: string;
  /** Four bytes that every disk of the process shares, to count background operations. */
  readonly ioCounter: SharedArrayBuffer;
  /** The most background operations in the process at once: its file threads less one for each journal. */
  readonly backgroundLimit: number;
  readonly maxOpenFiles: number;
  /** For tools that inspect a stopped node. */
  readonly readOnly?: boolean;
}

/** A directory of the real file system, with direct I/O where it has that. */
export class FileDisk implements Disk {
  private readonly throttle: Throttle;
  private readonly descriptors: Descriptors;
  private readonly access: number;
  private direct = O_DIRECT;
  private lastRemoval = Promise.resolve();

  constructor(readonly options: FileDiskOptions) {
    this.throttle = new Throttle(options.ioCounter, options.backgroundLimit);
    this.descriptors = new Descriptors(options.maxOpenFiles);
    this.access = options.readOnly ? O_RDONLY : O_RDWR;
  }

  allocate(bytes: number): Buffer {
    return allocateAligned(bytes);
  }

  describe(path: string): string {
    return join(this.options.directory, path);
  }

  read(path: string, position: number, targets: readonly Buffer[]): Promise<number> {
    return unlessMissing(
      this.withFile(path, 0, (descriptor) => readFully(descriptor, position, targets)),
      0,
    );
  }

  write(path: string, position: number, sources: readonly Buffer[]): Promise<void> {
    return this.withFile(path, O_CREAT, (descriptor) => written(descriptor, position, sources));
  }

  writeDurably(path: string, position: number, sources: readonly Buffer[]): Promise<void> {
    return this.withFile(path, O_DSYNC, (descriptor) => writtenDurably(descriptor, position, sources));
  }

  flush(path: string): Promise<void> {
    return this.withFile(path, 0, fdatasync);
  }

  async openDurable(path: string): Promise<DurableFile> {
    const descriptor = await this.open(path, O_CREAT | O_DSYNC);
    return {
      bytes: (await fstat(descriptor)).size,
      write: (position, sources, done) => writeThrough(descriptor, position, sources, done),
      close: () => closeDescriptor(descriptor),
    };
  }

  readFile(path: string): Promise<Buffer | null> {
    return this.throttle.run(() => unlessMissing(readFile(this.describe(path)), null));
  }

  writeFile(path: string, bytes: Buffer): Promise<void> {
    return this.throttle.run(() => writeFile(this.describe(path), bytes, { mode: FILE_MODE }));
  }

  list(path: string): Promise<string[]> {
    return this.throttle.run(() => unlessMissing(readdir(this.describe(path)), []));
  }

  async makeDirectory(path: string): Promise<void> {
    await this.throttle.run(() => mkdir(this.describe(path), { recursive: true, mode: DIRECTORY_MODE }));
  }

  flushDirectory(path: string): Promise<void> {
    return this.throttle.run(async () => {
      const descriptor = await open(this.describe(path), O_RDONLY);
      await fsync(descriptor).finally(() => closeDescriptor(descriptor));
    });
  }

  rename(from: string, to: string): Promise<void> {
    return this.throttle.run(async () => {
      await this.descriptors.forget(from);
      await rename(this.describe(from), this.describe(to));
    });
  }

  /** One at a time, so that deleting a large topic never fills the queue in which writes and reads wait. */
  remove(path: string): Promise<void> {
    const removeNow = (): Promise<void> =>
      this.throttle.run(async () => {
        await this.descriptors.forget(path);
        await unlessMissing(unlink(this.describe(path)), undefined);
      });
    this.lastRemoval = this.lastRemoval.then(removeNow, removeNow);
    return this.lastRemoval;
  }

  removeDirectory(path: string): Promise<void> {
    return this.throttle.run(async () => {
      // An open file keeps its space.
      await this.descriptors.forgetAll();
      await rm(this.describe(path), { recursive: true, force: true });
    });
  }

  async space(): Promise<Space> {
    const { bsize, blocks, bavail } = await this.throttle.run(() => statfs(this.options.directory));
    return { totalBytes: bsize * blocks, freeBytes: bsize * bavail };
  }

  close(): Promise<void> {
    return this.descriptors.forgetAll();
  }

  private withFile<T>(path: string, flags: number, action: (descriptor: number) => Promise<T>): Promise<T> {
    const isDurable = flags === O_DSYNC;
    const use = (): Promise<T> => this.descriptors.use(path, isDurable, () => this.open(path, flags), action);
    return this.throttle.run(use, isDurable);
  }

  private async open(path: string, flags: number): Promise<number> {
    const { direct } = this;
    try {
      return await open(this.describe(path), this.access | flags | direct, FILE_MODE);
    } catch (error) {
      // This is how a file system says that it has no direct I/O.
      if (direct === 0 || !hasCode(error, 'EINVAL')) throw error;
      this.direct = 0;
      return this.open(path, flags);
    }
  }
}

function unlessMissing<T, Fallback>(operation: Promise<T>, fallback: Fallback): Promise<T | Fallback> {
  return operation.catch((error) => (hasCode(error, 'ENOENT') ? fallback : Promise.reject(error)));
}

function writeFully(
  descriptor: number,
  position: number,
  sources: readonly Buffer[],
  done: (error: Error | null) => void,
): void {
  fs.writev(descriptor, sources, position, (error, written) => {
    if (error) return done(error);
    const rest = sliceOf(sources, written);
    if (rest.length === 0) done(null);
    else writeFully(descriptor, position + written, rest, done);
  });
}

/** For a descriptor with O_DSYNC. On macOS that stops at the drive's cache; only Node's fdatasync goes through it. */
function writeThrough(
  descriptor: number,
  position: number,
  sources: readonly Buffer[],
  done: (error: Error | null) => void,
): void {
  if (process.platform === 'linux') writeFully(descriptor, position, sources, done);
  else writeFully(descriptor, position, sources, (error) => (error ? done(error) : fs.fdatasync(descriptor, done)));
}

async function readFully(descriptor: number, position: number, targets: readonly Buffer[]): Promise<number> {
  let total = 0;
  for (let rest = targets; rest.length > 0;) {
    const read = await new Promise<number>((resolve, reject) => {
      fs.readv(descriptor, rest, position + total, (error, bytes) => (error ? reject(error) : resolve(bytes)));
    });
    total += read;
    if (read === 0 || read % BLOCK_BYTES !== 0) break;
    rest = sliceOf(rest, read);
  }
  return total;
}
