import assert from 'node:assert';
import { posix } from 'node:path';
import { seededRandom } from './random.js';

const BLOCK_BYTES = 4096;
const SECTOR_BYTES = 512;
const ZERO_BLOCK = Buffer.alloc(BLOCK_BYTES);

function failure(code, path) {
  return Object.assign(new Error(`${code}: ${path}`), { code });
}

/** Blocks are never changed in place, so a flush only has to copy the list of them. */
class SimulatedFile {
  blocks = [];
  length = 0;
  durableBlocks = [];
  durableLength = 0;

  write(position, bytes) {
    for (let at = 0; at < bytes.length; at += BLOCK_BYTES) {
      const piece = bytes.subarray(at, at + BLOCK_BYTES);
      const block = piece.length === BLOCK_BYTES ? piece : Buffer.concat([piece], BLOCK_BYTES);
      this.blocks[(position + at) / BLOCK_BYTES] = block;
    }
    this.length = Math.max(this.length, position + bytes.length);
  }

  read(position, length) {
    const end = Math.min(this.length, position + length);
    const blocks = [];
    for (let at = position; at < end; at += BLOCK_BYTES) blocks.push(this.blocks[at / BLOCK_BYTES] ?? ZERO_BLOCK);
    return Buffer.concat(blocks, Math.max(0, end - position));
  }

  flush(from = 0, to = this.length) {
    for (let index = from / BLOCK_BYTES; index * BLOCK_BYTES < to; index++)
      this.durableBlocks[index] = this.blocks[index];
    this.durableLength = Math.max(this.durableLength, to);
  }

  copy() {
    return Object.assign(new SimulatedFile(), this, {
      blocks: [...this.blocks],
      durableBlocks: [...this.durableBlocks],
    });
  }

  /** What was not flushed is kept, lost, or kept in some of its sectors. */
  losePower(random) {
    const keeps = random.pick([0, 0, 0.5, 0.95, 1]);
    this.length = random.chance(keeps) ? this.length : this.durableLength;
    this.blocks = Array.from({ length: Math.ceil(this.length / BLOCK_BYTES) }, (_, index) => {
      const [before, after] = [this.durableBlocks[index], this.blocks[index]];
      if (before === after) return before;
      const torn = Buffer.from(before ?? ZERO_BLOCK);
      for (let at = 0; at < BLOCK_BYTES; at += SECTOR_BYTES) {
        if (random.chance(keeps)) (after ?? ZERO_BLOCK).copy(torn, at, at, at + SECTOR_BYTES);
      }
      return torn;
    });
    this.durableBlocks = [];
    this.durableLength = 0;
    this.flush();
  }
}

class SimulatedDirectory {
  entries = new Map();
  durableEntries = new Map();
  /** Each is a list of `[name, node or null]` that takes effect whole or not at all. */
  unflushed = [];

  change(...steps) {
    applySteps(this.entries, steps);
    this.unflushed.push(steps);
  }

  flush() {
    this.durableEntries = new Map(this.entries);
    this.unflushed = [];
  }

  /** `copies` keeps a file one file, under all the names that it has had. */
  copy(copies = new Map()) {
    const copyStep = ([name, node]) => {
      if (node && !copies.has(node)) copies.set(node, node.copy(copies));
      return [name, node && copies.get(node)];
    };
    return Object.assign(new SimulatedDirectory(), {
      entries: new Map([...this.entries].map(copyStep)),
      durableEntries: new Map([...this.durableEntries].map(copyStep)),
      unflushed: this.unflushed.map((steps) => steps.map(copyStep)),
    });
  }

  losePower(random) {
    const keeps = random.pick([0, 0.5, 1]);
    this.entries = this.durableEntries;
    for (const steps of this.unflushed) if (random.chance(keeps)) applySteps(this.entries, steps);
    this.flush();
    for (const node of this.entries.values()) node.losePower(random);
  }

  *files(prefix = '') {
    for (const [name, node] of this.entries) {
      if (node instanceof SimulatedDirectory) yield* node.files(`${prefix}${name}/`);
      else yield [`${prefix}${name}`, node];
    }
  }
}

function applySteps(entries, steps) {
  for (const [name, node] of steps) {
    if (node) entries.set(name, node);
    else entries.delete(name);
  }
}

/**
 * A deterministic `Disk` for one run of a node, all of whose shards may share it. `crash()` and `powerLoss()` end the
 * run: nothing on this object ever completes again, and they return the disk for the next run.
 */
export class SimulatedDisk {
  /** Operations begun so far. */
  operationCount = 0;
  /** The run ends, as by `halt()`, as this operation begins. */
  cutAt = Infinity;
  isHalted = false;
  /** Added to every operation, to imitate a stall. */
  extraLatencyMs = 0;
  /** `(operation, path)` may return an error code with which to fail it, or a promise to hold it back. */
  intercept = null;
  #root;
  #options;
  #inFlight = new Set();

  constructor({ clock, seed = 1, latencyMs = [0.05, 1], totalBytes = 2 ** 40 }, root = new SimulatedDirectory()) {
    this.#options = { clock, latencyMs };
    this.#root = root;
    this.random = seededRandom(seed);
    this.totalBytes = totalBytes;
  }

  get usedBytes() {
    let sum = 0;
    for (const [, file] of this.#root.files()) sum += file.length;
    return sum;
  }

  halt() {
    this.isHalted = true;
  }

  /** The process dies. Writes in flight may or may not happen, and nothing is flushed. */
  crash() {
    this.halt();
    for (const reach of this.#inFlight) if (this.random.chance(0.7)) reach();
    this.#inFlight.clear();
    return new SimulatedDisk(
      { ...this.#options, seed: this.random.below(2 ** 31), totalBytes: this.totalBytes },
      this.#root,
    );
  }

  powerLoss() {
    const next = this.crash();
    this.#root.losePower(this.random);
    return next;
  }

  /** A separate disk in the same state, with the same things still unflushed. */
  fork(seed) {
    return new SimulatedDisk({ ...this.#options, seed, totalBytes: this.totalBytes }, this.#root.copy());
  }

  withClock(clock) {
    this.#options.clock = clock;
    return this;
  }

  /** For tests: every file's path, sorted. */
  paths() {
    return [...this.#root.files()].map(([path]) => path).sort();
  }

  /** For tests: a file's bytes, at once. */
  peek(path) {
    return this.#find(path)?.read(0, Infinity) ?? null;
  }

  /** For tests: flips a bit, durably. */
  corrupt(path, position) {
    const bytes = this.peek(path);
    bytes[position] ^= 0x10;
    this.#find(path).write(0, bytes);
    this.#find(path).flush();
  }

  allocate(bytes) {
    return Buffer.from(new SharedArrayBuffer(bytes));
  }

  describe(path) {
    return posix.join('/data', path);
  }

  read(path, position, targets) {
    checkAligned(position, targets);
    return this.#operate('read', path, () => {
      let count = 0;
      for (const target of targets)
        count +=
          this.#find(path)
            ?.read(position + count, target.length)
            .copy(target) ?? 0;
      return count;
    });
  }

  write(path, position, sources) {
    return this.#write('write', path, position, sources, () => this.#create(path), false);
  }

  writeDurably(path, position, sources) {
    return this.#write('place', path, position, sources, () => this.#existing(path), true);
  }

  flush(path) {
    return this.#operate('flush', path, () => this.#existing(path).flush());
  }

  async openDurable(path) {
    const file = await this.#operate('open', path, () => this.#create(path));
    return {
      bytes: file.length,
      write: (position, sources, done) => {
        // What `done` throws must fail whoever winds the clock, and not pass for an unhandled rejection.
        const rethrow = (error) =>
          this.#options.clock.soon(() => {
            throw error;
          });
        this.#write('commit', path, position, sources, () => file, true)
          .then(() => done(null), done)
          .catch(rethrow);
      },
      close: async () => {},
    };
  }

  readFile(path) {
    return this.#operate('read', path, () => this.peek(path));
  }

  writeFile(path, bytes) {
    const copy = Buffer.from(bytes);
    return this.#operate('write', path, () => {
      const file = this.#create(path);
      this.#checkRoom(path, copy.length - file.length);
      Object.assign(file, { blocks: [], length: 0 }).write(0, copy);
    });
  }

  list(path) {
    return this.#operate('list', path, () => [...(this.#find(path)?.entries.keys() ?? [])]);
  }

  makeDirectory(path) {
    return this.#operate('makeDirectory', path, () => {
      let directory = this.#root;
      for (const name of path.split('/')) {
        if (!directory.entries.has(name)) directory.change([name, new SimulatedDirectory()]);
        directory = directory.entries.get(name);
      }
    });
  }

  flushDirectory(path) {
    return this.#operate('flushDirectory', path, () => this.#existing(path).flush());
  }

  rename(from, to) {
    assert.equal(posix.dirname(from), posix.dirname(to));
    return this.#operate('rename', from, () => {
      const steps = [
        [posix.basename(from), null],
        [posix.basename(to), this.#existing(from)],
      ];
      this.#existing(posix.dirname(from)).change(...steps);
    });
  }

  remove(path) {
    return this.#operate('remove', path, () => {
      if (this.#find(path)) this.#existing(posix.dirname(path)).change([posix.basename(path), null]);
    });
  }

  removeDirectory(path) {
    return this.remove(path);
  }

  space() {
    const { totalBytes } = this;
    return this.#operate('space', '.', () => ({ totalBytes, freeBytes: Math.max(0, totalBytes - this.usedBytes) }));
  }

  async close() {}

  #find(path) {
    return path.split('/').reduce((node, name) => (name === '.' ? node : node?.entries.get(name)), this.#root);
  }

  #existing(path) {
    const node = this.#find(path);
    if (!node) throw failure('ENOENT', path);
    return node;
  }

  #create(path) {
    if (!this.#find(path)) this.#existing(posix.dirname(path)).change([posix.basename(path), new SimulatedFile()]);
    return this.#find(path);
  }

  #checkRoom(path, growthBytes) {
    const isSmall = this.totalBytes < 2 ** 40;
    if (isSmall && growthBytes > 0 && this.usedBytes + growthBytes > this.totalBytes) throw failure('ENOSPC', path);
  }

  async #write(operation, path, position, sources, open, isDurable) {
    checkAligned(position, sources);
    const bytes = Buffer.concat(sources);
    const reach = () => open().write(position, bytes);
    if (!this.isHalted) this.#inFlight.add(reach);
    const effect = () => {
      assert(bytes.equals(Buffer.concat(sources)), `memory changed while it was being written to ${path}`);
      this.#checkRoom(path, position + bytes.length - open().length);
      reach();
      if (isDurable) open().flush(position, position + bytes.length);
    };
    await this.#operate(operation, path, effect).finally(() => this.#inFlight.delete(reach));
  }

  #operate(operation, path, effect) {
    if (++this.operationCount >= this.cutAt) this.halt();
    const { clock, latencyMs } = this.#options;
    return new Promise((resolve, reject) => {
      const complete = (code) => {
        if (this.isHalted) return;
        try {
          if (typeof code === 'string') throw failure(code, path);
          resolve(effect());
        } catch (error) {
          reject(error);
        }
      };
      if (this.isHalted) return;
      const verdict = this.intercept?.(operation, path);
      clock.after(this.random.between(...latencyMs) + this.extraLatencyMs, () => {
        if (verdict instanceof Promise) verdict.then(complete);
        else complete(verdict);
      });
    });
  }
}

function checkAligned(position, buffers) {
  const isAligned = ({ buffer, byteOffset, length }) =>
    buffer instanceof SharedArrayBuffer && byteOffset % BLOCK_BYTES === 0 && length % BLOCK_BYTES === 0;
  assert(position % BLOCK_BYTES === 0 && buffers.every(isAligned), 'direct I/O takes whole, aligned blocks');
}
