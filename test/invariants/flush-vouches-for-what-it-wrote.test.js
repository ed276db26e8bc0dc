import assert from 'node:assert';
import t from 'tap';
import { batchOf, flushed, holdBack, numbered, StorageNode, valuesOf } from '../support/store.js';

const isCommit = (operation) => operation === 'commit';

/** Lets the journal write in flight finish, and holds back the next. */
async function finishOneWrite(node, log, release) {
  const calls = log.owner.durableCalls;
  release();
  const releaseNext = holdBack(node.disk, isCommit);
  await node.clock.until(() => log.owner.durableCalls > calls);
  return releaseNext;
}

for (const group of [0, 1]) {
  t.test(`group ${group}: an append and a vote that race with a flush are not covered by it`, async (t) => {
    const node = await StorageNode.started();
    const log = node.create(group);
    const release = holdBack(node.disk, isCommit);
    log.appendBatch(batchOf('in the write'), 1);
    await node.clock.advance(5);
    let isVoteDurable = false;
    log.saveVote(2, { node: 1, incarnation: 0 });
    log.afterFlush(() => {
      isVoteDurable = true;
    });
    log.appendBatch(batchOf('after it began'), 2);
    const releaseNext = await finishOneWrite(node, log, release);
    t.same([log.durable, isVoteDurable], [1, false]);
    releaseNext();
    await node.run(flushed(log));
    t.same([log.durable, isVoteDurable], [2, true]);
  });

  t.test(`group ${group}: a flush does not vouch for entries that replaced the ones it wrote`, async (t) => {
    const node = await StorageNode.started();
    const log = node.create(group);
    const release = holdBack(node.disk, isCommit);
    for (const value of ['kept', 'old', 'old']) log.appendBatch(batchOf(value), 1);
    await node.clock.advance(5);
    log.truncate(1);
    for (const value of ['new', 'new', 'new']) log.appendBatch(batchOf(value), 2);
    await finishOneWrite(node, log, release);
    t.equal(log.durable, 1);
  });
}

t.test('a segment flush does not vouch for what was appended or rolled while it ran', async (t) => {
  const { values, batches } = numbered(12, 5000);
  for (let seed = 1; seed <= 8; seed++) {
    const node = await StorageNode.started({ seed });
    const log = node.create(1, { segmentBytes: 40_000 });
    await node.write(log, batches.slice(0, 2));
    const flushes = [];
    const release = holdBack(node.disk, (operation) => operation === 'flushDirectory' && flushes.push(operation));
    const first = log.checkpoint();
    await node.clock.until(() => flushes.length > 0);
    await node.write(log, batches.slice(2));
    await node.clock.advance(20);
    release();
    await node.run(first);
    await node.run(node.store.checkpoint());
    await node.restart('powerLoss');
    assert.deepEqual(await node.run(valuesOf(node.log(1))), values);
  }
  t.pass('every record survived');
});
