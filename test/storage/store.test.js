import { existsSync, mkdtempSync, readdirSync, readlinkSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { systemClock } from '#ipc/clock.js';
import { shardOf } from '#ipc/placement.js';
import { FileDisk } from '#storage/disk/file-disk.js';
import { sizesFor } from '#storage/sizes.js';
import {
  batchOf,
  DigestOwner,
  flushed,
  identityOf,
  padded,
  readOnce,
  StorageNode,
  valuesOf,
} from '../support/store.js';

const valuesFor = (count, bytes) => Array.from({ length: count }, (_, index) => padded(index, bytes));
const batchesFor = (values) => values.map((value) => batchOf(value));

for (const how of ['powerLoss', 'crash', 'close']) {
  t.test(`records, votes, snapshots and pending entries survive ${how}`, async (t) => {
    const node = await StorageNode.started();
    const log = node.create(1, { segmentBytes: 50_000 });
    const values = valuesFor(300, 1500);
    log.saveVote(3, { node: 2, incarnation: 7 });
    log.appendHidden(1, Buffer.from('opening'), 3);
    await node.write(log, batchesFor(values));
    log.appendBatch(batchOf('pending', 'too'), 3);
    await node.run(flushed(log));

    await node.restart(how);
    const again = node.log(1);
    t.same([again.term, again.vote], [3, { node: 2, incarnation: 7 }]);
    t.same([again.committed, again.durable, again.end], [301, 303, 303]);
    t.same([again.kafkaCommitted, again.kafkaEnd], [300, 302]);
    t.equal(again.owner.digest, log.owner.digest);
    again.commit(again.end);
    t.same(await node.run(valuesOf(again)), [...values, 'pending', 'too']);
  });
}

t.test('logs follow their groups when the shard count changes', async (t) => {
  const node = await StorageNode.started();
  const groups = [0, 1, 2, 3, 4, 5, 6];
  for (const group of groups) await node.write(node.create(group), [batchOf(padded(group, 9000))]);
  for (const shardCount of [3, 2, 5, 1]) {
    await node.restart('powerLoss', shardCount);
    for (const group of groups) {
      const log = node.stores[shardOf(group, shardCount)].logs.get(group);
      t.equal((await node.run(valuesOf(log)))[0], padded(group, 9000));
      await node.write(log, [batchOf('more')]);
    }
    t.equal(node.stores.flatMap(({ logs }) => [...logs.keys()]).length, groups.length);
  }
  t.equal(node.log(6).kafkaCommitted, 5);
  t.ok(node.disk.paths().every((path) => !path.startsWith('journal/') || path.startsWith('journal/5/')));
});

t.test('an entry may be larger than a slab, a journal file and the dirty budget', async (t) => {
  const node = await StorageNode.started();
  const values = ['before', padded('large', 250_000), 'after'];
  await node.write(node.create(1), batchesFor(values));
  await node.restart();
  t.same(await node.run(valuesOf(node.log(1))), values);
});

t.test('far more logs than pages share the cache, and small ones have no file', async (t) => {
  const node = await StorageNode.started();
  const logs = Array.from({ length: 200 }, (_, group) => node.create(group));
  for (let round = 0; round < 3; round++) {
    for (const log of logs) log.appendBatch(batchOf(padded(`${log.group}/${round}`, 500)), 1);
    await node.run(flushed(logs[0]));
    for (const log of logs) log.commit(log.end);
  }
  await node.restart('close');
  t.same(node.segmentFiles(), []);
  const expected = (group) => [0, 1, 2].map((round) => padded(`${group}/${round}`, 500));
  for (const group of [0, 99, 199]) t.same(await node.run(valuesOf(node.log(group))), expected(group));
});

t.test('the journal stays bounded, and starting opens no segment', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1, { segmentBytes: 100_000 });
  const journalBytes = () =>
    node.disk.paths().reduce((sum, path) => sum + (path.endsWith('.journal') ? node.disk.peek(path).length : 0), 0);
  for (let round = 0; round < 150; round++) await node.write(log, batchesFor(valuesFor(4, 5000)));
  t.ok(journalBytes() < 5 * node.sizes.checkpointBytes, `${journalBytes()} bytes of journal for 3 MB of records`);

  await node.run(node.store.close());
  node.disk = node.disk.powerLoss();
  const touched = [];
  node.disk.intercept = (_, path) => void touched.push(path);
  await node.run(node.open());
  t.same(
    touched.filter((path) => path.startsWith('segments/')),
    [],
  );
});

t.test('spare journal files outlast a pause, serve the next burst, and go after a minute of rest', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1);
  const fileCount = () => node.disk.paths().filter((path) => path.endsWith('.journal')).length;
  const { statistics } = node.store.context;
  const values = valuesFor(20, 5000);
  const burstAndPause = async () => {
    const { checkpoints } = statistics;
    await node.write(log, batchesFor(values));
    await node.clock.advance(30_000);
    t.ok(statistics.checkpoints > checkpoints);
    t.ok(fileCount() > 1);
  };
  await burstAndPause();
  let renames = 0;
  node.disk.intercept = (operation, path) => {
    if (operation === 'rename' && path.endsWith('.journal')) renames++;
  };
  await burstAndPause();
  t.ok(renames > 0);
  await node.clock.advance(45_000);
  t.equal(fileCount(), 1);

  await node.restart('powerLoss');
  t.same(await node.run(valuesOf(node.log(1))), [...values, ...values]);
});

t.test('a disk that fills during a pause gets the spare journal files back at once', async (t) => {
  const node = await StorageNode.started();
  await node.write(node.create(1), batchesFor(valuesFor(20, 5000)));
  await node.clock.advance(10_000);
  node.disk.totalBytes = node.disk.usedBytes + 1;
  await node.clock.advance(3000);
  t.match(node.messages, [/writes are refused/, /writes are accepted again/]);
});

t.test('commits wait while the disk is behind, and go on by themselves', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1);
  const values = valuesFor(100, 5000);
  for (const value of values) log.appendBatch(batchOf(value), 1);
  log.commit(log.end);
  t.ok(log.committed < 30 && node.store.isBacklogged);
  await node.clock.until(() => log.committed === 100 && !node.store.isBacklogged);
  t.same(await node.run(valuesOf(log)), values);
});

t.test('an entry that stays pending outlives the memory that it was staged in', async (t) => {
  const node = await StorageNode.started();
  const slow = node.create(1);
  slow.appendBatch(batchOf('patient'), 1);
  const busy = node.create(2);
  for (let round = 0; round < 30; round++) await node.write(busy, [batchOf(padded(round, 6000))]);
  slow.commit(slow.end);
  t.same(await node.run(valuesOf(slow)), ['patient']);
});

t.test('a dropped log frees its files, and its group can start clean', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1, { segmentBytes: 30_000 });
  await node.write(log, batchesFor(valuesFor(50, 3000)));
  t.ok(node.segmentFiles().length > 3);
  log.drop();
  await node.write(node.create(1), [batchOf('new')]);
  await node.clock.advance(100);
  t.same(node.segmentFiles(''), []);
  await node.restart();
  t.same(await node.run(valuesOf(node.log(1))), ['new']);
});

t.test('a log can begin where another tier ends', async (t) => {
  const node = await StorageNode.started();
  const origin = { startOffset: 10, endOffset: 500, term: 9 };
  const log = node.store.create(identityOf(1), () => new DigestOwner(), origin);
  t.same([log.term, log.termAt(499), log.replicableFrom], [9, 9, 500]);
  await node.write(log, [batchOf('first')], 10);
  await node.restart();
  const again = node.log(1);
  t.same([again.kafkaStart, again.localStart, again.kafkaCommitted], [10, 500, 501]);
});

t.test('on a real disk, with fewer descriptors than logs', async (t) => {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-store-'));
  t.teardown(() => rmSync(directory, { recursive: true }));
  const node = new StorageNode({ clock: systemClock, sizes: sizesFor(32 << 20) });
  const open = () => {
    node.disk = new FileDisk({ directory, ioCounter: new SharedArrayBuffer(4), backgroundLimit: 2, maxOpenFiles: 3 });
    return node.open();
  };
  await open();
  const values = [...valuesFor(20, 30_000), padded('large', 5_000_000)];
  const logs = Array.from({ length: 8 }, (_, group) => node.create(group));
  for (const log of logs) for (const value of values) log.appendBatch(batchOf(value), 1);
  await flushed(logs[0]);
  for (const log of logs) log.commit(log.end);
  await node.store.close();

  await open();
  for (const log of node.store.logs.values()) log.commit(log.end);
  await node.store.checkpoint();
  const log = node.log(0);
  t.ok((await valuesOf(log)).every((value, index) => value === values[index]));
  t.equal((await readOnce(log, 20, { maxBytes: 1 })).next, 21);
  t.equal(statSync(join(directory, log.segments[0].file.path)).mode & 0o777, 0o600);
  t.equal(statSync(join(directory, 'segments')).mode & 0o777, 0o700);
  await node.store.close();
  t.same(node.failures, []);
});

const skip = !existsSync('/proc/self/fd') && 'needs /proc';
t.test('no shard keeps the journals of older generations open, and their space with them', { skip }, async (t) => {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-store-'));
  t.teardown(() => rmSync(directory, { recursive: true }));
  const node = new StorageNode({ clock: systemClock, sizes: sizesFor(32 << 20) });
  const limits = { ioCounter: new SharedArrayBuffer(4), backgroundLimit: 2, maxOpenFiles: 100 };
  // As in a broker, each shard has its own descriptors.
  const diskOf = () => new FileDisk({ directory, ...limits });
  const close = () => Promise.all(node.stores.map((store) => store.close()));
  await node.open(2, diskOf);
  await close();
  await node.open(2, diskOf);
  const links = readdirSync('/proc/self/fd').map((name) => `/proc/self/fd/${name}`);
  const held = links.filter(existsSync).map((link) => readlinkSync(link));
  await close();
  t.same(
    held.filter((path) => path.includes(join(directory, 'journal/1/'))),
    [],
  );
});

t.test('replay seals segments at the size that was configured, before a checkpoint and after one', async (t) => {
  const node = await StorageNode.started();
  node.create(1, { segmentBytes: 5000 });
  for (const round of ['from a record', 'from a state']) {
    await node.write(node.log(1), batchesFor(valuesFor(12, 1500)));
    await node.restart();
    t.same(node.log(1).segments.filter(({ size }) => size > 5000).length, 0, round);
  }
  t.equal(node.log(1).segments.length, 8);
});
