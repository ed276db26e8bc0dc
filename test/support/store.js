import assert from 'node:assert';
import { createHash } from 'node:crypto';
import { inlinePool } from '#ipc/pool.js';
import { buildBatch } from '#ipc/records/build.js';
import { readRecords } from '#ipc/records/read.js';
import { Compaction } from '#storage/compaction/compaction.js';
import { planCompaction } from '#storage/compaction/plan.js';
import { buildMarker } from '#storage/records/marker.js';
import { TINY_SIZES } from '#storage/sizes.js';
import { Store } from '#storage/store.js';
import { SimulatedClock } from './clock.js';
import { SimulatedDisk } from './disk.js';

export const DIRECTORY_ID = 'ZGlyZWN0b3J5LWlkLTAwMQ';

export function identityOf(group) {
  return { group, incarnation: 0, kind: 1, topic: `topic-${group}`, topicId: DIRECTORY_ID, partition: 0 };
}

export function chain(digest, entry) {
  return createHash('md5').update(digest).update(entry).digest('hex');
}

/** A log's owner whose state is a digest of every entry applied. */
export class DigestOwner {
  digest = '';
  damage = [];
  durableCalls = 0;

  save() {
    return Buffer.from(this.digest);
  }

  restore(state) {
    this.digest = state.toString();
  }

  apply(entry) {
    this.digest = chain(this.digest, entry.bytes);
  }

  onDurable() {
    this.durableCalls++;
  }

  onDamage(message) {
    this.damage.push(message);
  }
}

/** A batch of one record for each of `values`. */
export function batchOf(...values) {
  return buildBatch({ records: values.map((value) => ({ value })), timestamp: 1000 });
}

/** A value of `bytes` bytes that names itself. */
export function padded(label, bytes) {
  return String(label).padEnd(bytes, '.');
}

/** The stores of one node on a simulated disk, which can be crashed and started again. */
export class StorageNode {
  generation = 0;
  stores = [];
  messages = [];
  failures = [];

  constructor({ seed = 1, clock = new SimulatedClock(seed), sizes = {}, ...diskOptions } = {}) {
    this.clock = clock;
    this.disk = new SimulatedDisk({ clock, seed, ...diskOptions });
    this.sizes = { ...TINY_SIZES, ...sizes };
  }

  static async started(options) {
    const node = new StorageNode(options);
    await node.run(node.open());
    return node;
  }

  get store() {
    return this.stores[0];
  }

  log(group) {
    return this.stores.map(({ logs }) => logs.get(group)).find(Boolean);
  }

  async run(promise) {
    const result = await this.clock.run(promise);
    assert.deepEqual(this.failures, []);
    return result;
  }

  async open(shardCount = 1, diskOf = () => this.disk) {
    const { clock, sizes } = this;
    const note = (message) => this.messages.push(message);
    const options = {
      clock,
      sizes,
      shardCount,
      logger: { warn: note, info: note },
      directoryId: DIRECTORY_ID,
      generation: ++this.generation,
      adopt: () => new DigestOwner(),
      onFailure: (error) => this.failures.push(error),
    };
    this.stores = await Promise.all(
      Array.from({ length: shardCount }, (_, shard) => Store.open({ ...options, shard, disk: diskOf() })),
    );
    await this.store.retireOlderGenerations();
  }

  /** `how` is 'powerLoss', 'crash' or 'close'. */
  async restart(how = 'powerLoss', shardCount = 1) {
    if (how === 'close') await this.run(Promise.all(this.stores.map((store) => store.close())));
    this.disk = how === 'crash' ? this.disk.crash() : this.disk.powerLoss();
    await this.run(this.open(shardCount));
  }

  create(group, settings = {}) {
    const log = this.store.create(identityOf(group), () => new DigestOwner());
    log.configure({ segmentBytes: 2 ** 30, segmentMs: Infinity, ...settings });
    return log;
  }

  /** Appends the batches, and commits them once they are durable, as a group of one does. */
  async write(log, batches, term = Math.max(1, log.lastTerm)) {
    for (const batch of batches) log.appendBatch(batch, term);
    await this.run(flushed(log));
    log.commit(log.end);
    await this.clock.until(() => log.committed === log.end);
    await this.run(log.persistCommit());
  }

  segmentFiles(suffix = '.log') {
    return this.disk.paths().filter((path) => path.startsWith('segments/') && path.endsWith(suffix));
  }
}

export function flushed(log) {
  return new Promise((resolve) => log.afterFlush(resolve));
}

/** A private copy of what one read returns. */
export async function readOnce(log, offset, request = {}) {
  const read = await log.read({ offset, end: Infinity, maxBytes: 40_000, atLeastOne: true, ...request });
  const bytes = Buffer.concat(read.buffers());
  read.release();
  return { bytes, next: read.next, aborted: read.aborted };
}

/** Every record from `from` to the end, as `[offset, key, value]`, read the way a consumer does. */
export async function consume(log, from = log.localStart) {
  const records = [];
  for (let offset = from; offset < log.kafkaCommitted;) {
    const { bytes, next } = await readOnce(log, offset);
    assert(next > offset, `a consumer is stuck at offset ${offset}`);
    for (const record of readRecords(bytes)) {
      if (record.offset >= offset) records.push([record.offset, record.key?.toString(), record.value?.toString()]);
    }
    offset = next;
  }
  return records;
}

export async function valuesOf(log, from) {
  return (await consume(log, from)).map(([, , value]) => value);
}

/** Sends `from`'s snapshot and segments to `to`, as Raft does for a follower that is far behind. */
export async function copyLog(from, to) {
  const transfer = from.openTransfer();
  const install = to.beginInstall(transfer.header);
  for (let chunk = await transfer.next(20_000); chunk; chunk = await transfer.next(20_000)) await install.write(chunk);
  transfer.close();
  await install.finish();
}

/** Seals the open segment and runs one round of compaction. False if none was due, or it was cut short. */
export async function compact(log, policy = {}, options = {}) {
  log.history.roll();
  const rules = {
    minDirtyRatio: 0,
    minLagMs: 0,
    maxLagMs: Infinity,
    deleteRetentionMs: 1000,
    limit: Infinity,
    ...policy,
  };
  const plan = planCompaction(log, rules, log.context.clock.now());
  if (!plan) return false;
  const { pool = inlinePool, mapBytes = 1 << 16, isCancelled = () => false } = options;
  return new Compaction(log, plan, rules, { pool, mapBytes, isCancelled }).run();
}

/** A batch with one record for each key of `values`. */
export function keyed(values, batch = {}) {
  const records = Object.entries(values).map(([key, value]) => ({ key, value }));
  return buildBatch({ records, timestamp: 1000, ...batch });
}

/** What a consumer that has read `records` believes. */
export function tableOf(records) {
  const table = new Map();
  for (const [, key, value] of records) {
    if (value === undefined) table.delete(key);
    else table.set(key, value);
  }
  return table;
}

export function inTransaction(producerId, values) {
  return keyed(values, { producerId, producerEpoch: 0, baseSequence: 0, transactional: true });
}

export function abortOf(producerId, firstOffset, lastStableOffset) {
  return buildMarker(
    { commit: false, producerId, producerEpoch: 0, coordinatorEpoch: 0, firstOffset, lastStableOffset },
    1000,
  );
}

export function commitOf(producerId) {
  return buildMarker({ commit: true, producerId, producerEpoch: 0, coordinatorEpoch: 0, firstOffset: -1 }, 1000);
}

/** `count` batches of one record each, whose values are their indexes padded to `bytes`. */
export function numbered(count, bytes) {
  const values = Array.from({ length: count }, (_, index) => padded(index, bytes));
  return { values, batches: values.map((value) => batchOf(value)) };
}

/** Holds back the disk's operations that pass `test` until the result is called. */
export function holdBack(disk, test) {
  let release;
  const gate = new Promise((resolve) => {
    release = resolve;
  });
  disk.intercept = (operation, path) => (test(operation, path) ? gate : undefined);
  return () => {
    disk.intercept = null;
    release();
  };
}
