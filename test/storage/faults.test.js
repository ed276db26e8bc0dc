import t from 'tap';
import { shardOf } from '#ipc/placement.js';
import { evictBelow } from '#storage/retention.js';
import {
  batchOf,
  compact,
  copyLog,
  DigestOwner,
  flushed,
  identityOf,
  keyed,
  numbered,
  readOnce,
  StorageNode,
  valuesOf,
} from '../support/store.js';

async function stoppedNode(groups = [1]) {
  const node = await StorageNode.started();
  const { values, batches } = numbered(100, 3000);
  for (const group of groups) await node.write(node.create(group, { segmentBytes: 120_000 }), batches);
  await node.run(node.store.close());
  await node.restart('crash');
  return { node, values };
}

const journalFiles = (node) => node.disk.paths().filter((path) => path.endsWith('.journal'));

for (const fault of ['missing', 'corrupt', 'unreadable']) {
  t.test(`an index that is ${fault} is rebuilt`, async (t) => {
    const { node, values } = await stoppedNode();
    const [path] = node.segmentFiles('.index');
    const original = node.disk.peek(path);
    if (fault === 'missing') await node.run(node.disk.remove(path));
    else if (fault === 'corrupt') node.disk.corrupt(path, 30);
    else node.disk.intercept = (operation, each) => (operation === 'read' && each === path ? 'ENODATA' : undefined);
    t.same(await node.run(valuesOf(node.log(1), 20)), values.slice(20));
    await node.clock.advance(100);
    t.same(node.disk.peek(path), original);
    t.match(node.messages, [/^rebuilding .*\.index$/]);
  });
}

t.test('a flipped bit in any field of a batch is never served, and takes only its own log offline', async (t) => {
  for (const field of [3, 7, 9, 11, 15, 16, 18, 22, 26, 40, 1500]) {
    const { node, values } = await stoppedNode([1, 2]);
    const log = node.log(1);
    const { path } = log.segments[0].file;
    const position = node.disk.peek(path).indexOf(values[10]) - 69;
    node.disk.corrupt(path, position + field);
    const files = node.segmentFiles();
    await t.rejects(node.run(valuesOf(log)), { name: 'DamageError' }, `byte ${field}`);
    t.match(log.owner.damage, [`/data/${path} is damaged at byte ${position}, offset 10: `]);
    t.same([await node.run(valuesOf(node.log(2))), node.segmentFiles()], [values, files]);
  }
});

// Direct I/O passes on the device's own error, and Node has no name for a file system's EUCLEAN.
for (const code of ['EIO', 'ENODATA', 'EILSEQ', 'EACCES', 'Unknown system error -117']) {
  t.test(`${code} from a read is damage to that file, and no failure of the node`, async (t) => {
    const { node } = await stoppedNode();
    node.disk.intercept = (operation) => (operation === 'read' ? code : undefined);
    await t.rejects(node.run(valuesOf(node.log(1))), { name: 'DamageError', message: code });

    node.disk = node.disk.crash();
    node.disk.intercept = (operation) => (operation === 'read' ? code : undefined);
    await t.rejects(node.run(node.open()), { name: 'OperatorError', message: /\.journal cannot be read/ });
  });
}

t.test('a missing segment is damage, and a copy from an equal replica repairs it', async (t) => {
  const { node, values } = await stoppedNode([1, 2]);
  const log = node.log(1);
  await node.run(node.disk.remove(log.segments[1].file.path));
  t.equal(await node.run(log.readCommittedEntries(50, 10_000)), null);
  t.ok(log.damage);
  await node.run(copyLog(node.log(2), log));
  t.equal(log.damage, null);
  t.same(await node.run(valuesOf(log)), values);
});

t.test('a torn last commit is dropped, but damage before an intact one stops the start', async (t) => {
  const damaged = async (value) => {
    const node = await StorageNode.started();
    const log = node.create(1);
    for (const each of ['first', 'second', 'third']) {
      log.appendBatch(batchOf(each), 1);
      await node.run(flushed(log));
    }
    const [path] = journalFiles(node);
    node.disk.corrupt(path, node.disk.peek(path).indexOf(value));
    await node.restart();
    return [node.log(1).end, ...node.messages];
  };
  t.match(await damaged('third'), [2, /^dropped an incomplete write at byte \d+ of \/data\/journal\/1\/0-of-1-0/]);
  const message = /^\/data\/journal\/1\/0-of-1-0.journal is missing or damaged at byte \d+: restore/;
  await t.rejects(damaged('second'), { name: 'OperatorError', message });
});

t.test('a lost journal stops the start, and no segment is deleted', async (t) => {
  for (const lost of [(node) => journalFiles(node), () => ['journal']]) {
    const { node } = await stoppedNode();
    const files = node.segmentFiles();
    for (const path of lost(node)) await node.run(node.disk.remove(path));
    await t.rejects(node.restart('crash'), { name: 'OperatorError', message: /journal/ });
    t.same(node.segmentFiles(), files);
  }
});

t.test('losing only the newest journal file stops the start too', async (t) => {
  const node = await StorageNode.started({ sizes: { checkpointBytes: 2 ** 24 } });
  const log = node.create(1);
  for (const batch of numbered(12, 5000).batches) await node.write(log, [batch]);
  const newest = journalFiles(node).findLast((path) => node.disk.peek(path).length > 0);
  t.not(newest, journalFiles(node)[0]);
  for (const path of journalFiles(node)) if (path >= newest) await node.run(node.disk.remove(path));
  await t.rejects(node.restart('crash'), { name: 'OperatorError', message: `${newest} is missing` });
});

t.test('a journal of a newer format is refused by name', async (t) => {
  const { node } = await stoppedNode();
  node.disk.corrupt(journalFiles(node)[0], 9);
  await t.rejects(node.restart(), { name: 'OperatorError', message: /has format 17, but this program reads up to 1/ });
});

t.test('a nearly full disk says so while reads and deletes go on, and recovers by itself', async (t) => {
  const node = await StorageNode.started({ totalBytes: 6_000_000 });
  const log = node.create(1, { segmentBytes: 200_000 });
  const { batches } = numbered(4, 5000);
  while (!node.store.isFull) await node.write(log, batches);
  t.ok(node.disk.usedBytes < node.disk.totalBytes - 100_000);
  t.ok((await node.run(readOnce(log, 0))).next > 0);
  await node.run(evictBelow(log, 200));
  await node.clock.until(() => !node.store.isFull);
  t.match(node.messages, [/writes are refused/, /accepted again/]);
});

for (const shardCount of [1, 3]) {
  t.test(`with ${shardCount} shards, a node that fills its disk leaves room for its unwritten pages`, async (t) => {
    const sizes = { cacheBytes: 2 ** 23, transferBytes: 2 ** 17, checkpointBytes: 2 ** 24 };
    const node = new StorageNode({ sizes, totalBytes: shardCount * 5_000_000 });
    await node.run(node.open(shardCount));
    const logs = Array.from({ length: 40 * shardCount }, (_, group) =>
      node.stores[shardOf(group, shardCount)].create(identityOf(group), () => new DigestOwner()),
    );
    const { batches } = numbered(1, 16_000);
    for (let turn = 0; !node.stores.some(({ isFull }) => isFull); turn++)
      await node.write(logs[turn % logs.length], batches);
    await node.restart('crash', shardCount);
    t.same(
      logs.map(({ group }) => node.log(group).committed),
      logs.map(({ committed }) => committed),
    );
  });
}

t.test('a start on a full disk has the room of the spare journal files', async (t) => {
  const node = await StorageNode.started();
  const { values, batches } = numbered(40, 5000);
  await node.write(node.create(1), batches);
  await node.clock.advance(10_000);
  node.disk.totalBytes = node.disk.usedBytes;
  await node.restart('crash');
  t.same(await node.run(valuesOf(node.log(1))), values);
});

t.test('when something else takes the last byte, writes wait for room and nothing is lost', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1);
  const { values, batches } = numbered(40, 3000);
  node.disk.totalBytes = node.disk.usedBytes;
  for (const batch of batches) log.appendBatch(batch, 1);
  await node.clock.advance(5000);
  t.ok(node.store.isFull && node.store.stalledMs > 4000 && log.durable < 40);
  node.disk.totalBytes = 2 ** 40;
  await node.write(log, []);
  await node.restart();
  t.same(await node.run(valuesOf(node.log(1))), values);
});

t.test('recovery needs no room for a second copy of the segments that it writes again', async (t) => {
  const node = await StorageNode.started({ sizes: { checkpointBytes: 2 ** 24 } });
  const { values, batches } = numbered(200, 5000);
  await node.write(node.create(1), batches);
  node.disk = node.disk.crash();
  node.disk.totalBytes = node.disk.usedBytes + 300_000;
  let isOpen = false;
  node.open().then(() => {
    isOpen = true;
  });
  await node.clock.advance(10_000);
  t.ok(isOpen);
  if (isOpen) t.same(await node.run(valuesOf(node.log(1))), values);
});

t.test('compaction gives way when the room that it counted on is taken', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1);
  const { values } = numbered(200, 5000);
  await node.write(
    log,
    values.map((value, key) => keyed({ [key]: value })),
  );
  log.history.roll();
  await node.run(node.store.checkpoint());
  const files = node.segmentFiles();
  let isDone;
  compact(log).then((result) => {
    isDone = result;
  });
  await node.clock.until(() => node.segmentFiles().length > files.length);
  node.disk.totalBytes = node.disk.usedBytes + 500_000;
  await node.clock.advance(10_000);
  t.same([isDone, node.segmentFiles(), node.store.isFull], [false, files, false]);
});

for (const [operation, code] of [
  ['commit', 'EIO'],
  ['write', 'EIO'],
  ['flush', 'EIO'],
  ['flush', 'ENOSPC'],
]) {
  t.test(`${code} from a ${operation} stops the node, and is never tried again`, async (t) => {
    const node = await StorageNode.started();
    const log = node.create(1);
    let attempts = 0;
    node.disk.intercept = (each) => (each === operation && attempts++ === 0 ? code : undefined);
    log.appendBatch(numbered(1, 9000).batches[0], 1);
    log.commit(1);
    node.store.checkpoint().catch(() => {});
    await node.clock.advance(500);
    t.equal(node.failures[0]?.code, code);
    t.equal(attempts, 1);
  });
}
