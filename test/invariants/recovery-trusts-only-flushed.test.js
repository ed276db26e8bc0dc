import assert from 'node:assert';
import t from 'tap';
import { evictBelow } from '#storage/retention.js';
import { batchOf, copyLog, holdBack, numbered, StorageNode, valuesOf } from '../support/store.js';

const SEEDS = [1, 2, 3, 4, 5, 6, 7, 8];

for (const held of ['write', 'flush', 'flushDirectory']) {
  t.test(`a checkpoint does not count while a segment's ${held} is outstanding`, async (t) => {
    const { values, batches } = numbered(3, 4000);
    for (const seed of SEEDS) {
      const node = await StorageNode.started({ seed });
      await node.write(node.create(1), batches);
      holdBack(node.disk, (operation, path) => operation === held && path.startsWith('segments'));
      void node.store.checkpoint();
      await node.clock.advance(100);
      await node.restart('powerLoss');
      assert.deepEqual(await node.run(valuesOf(node.log(1))), values);
    }
    t.pass('the journal still had the records');
  });
}

t.test('what recovery found in the page cache is flushed before it can be read', async (t) => {
  let recoveredCount = 0;
  for (const seed of SEEDS) {
    const node = await StorageNode.started({ seed });
    const log = node.create(1);
    await node.write(log, [batchOf('acknowledged')]);
    holdBack(node.disk, (operation) => operation === 'commit');
    log.appendBatch(batchOf('written, but not flushed'), 1);
    await node.clock.advance(5);
    await node.restart('crash');
    const { end } = node.log(1);
    if (end === 2) recoveredCount++;
    await node.restart('powerLoss');
    assert.equal(node.log(1).end, end);
  }
  t.ok(recoveredCount > 0);
});

t.test('a durable start past the old log end wins over the segments that are still on disk', async (t) => {
  const node = await StorageNode.started();
  const [leader, follower] = [1, 2].map((group) => node.create(group));
  await node.write(follower, numbered(5, 4000).batches, 1);
  await node.write(leader, numbered(20, 4000).batches, 3);
  leader.raiseStart(20);
  await node.run(evictBelow(leader, 20));
  await node.run(node.store.checkpoint());
  holdBack(node.disk, (operation) => operation === 'remove');
  await node.run(copyLog(leader, follower));
  t.equal(node.segmentFiles().length, 1);

  await node.restart('powerLoss');
  const log = node.log(2);
  t.same([log.kafkaStart, log.kafkaEnd, log.termAt(19), log.owner.digest], [20, 20, 3, leader.owner.digest]);
  await node.write(log, [batchOf('next')]);
  t.same(await node.run(valuesOf(log)), ['next']);
  await node.clock.advance(100);
  t.same(node.segmentFiles(), []);
});

t.test('a clean stop leaves no mark that could hide later writes', async (t) => {
  const node = await StorageNode.started();
  await node.write(node.create(1), [batchOf('before the stop')]);
  await node.restart('close');
  await node.write(node.log(1), [batchOf('after it')]);
  await node.restart('powerLoss');
  t.same(await node.run(valuesOf(node.log(1))), ['before the stop', 'after it']);
});

t.test('a commit gives up older journal files only once the states that replace them are durable', async (t) => {
  const node = await StorageNode.started();
  const [log, busy] = [1, 2].map((group) => node.create(group));
  const { values, batches } = numbered(3, 4000);
  await node.write(log, batches);
  const finishFlush = holdBack(node.disk, (operation) => operation === 'flush');
  void node.store.checkpoint();
  await node.clock.advance(100);

  // The draft's confirmation will queue behind several commits, of which only two reach the disk.
  const finishCommit = holdBack(node.disk, (operation) => operation === 'commit');
  for (const batch of numbered(4, 12_000).batches) busy.appendBatch(batch, 1);
  await node.clock.advance(10);
  finishFlush();
  await node.clock.advance(100);
  finishCommit();
  await node.clock.until(() => busy.durable === 2);
  await node.restart('powerLoss');
  t.same(await node.run(valuesOf(node.log(1))), values);
});
