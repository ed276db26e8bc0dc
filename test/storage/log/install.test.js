import t from 'tap';
import { evictBelow } from '#storage/retention.js';
import { batchOf, copyLog, flushed, numbered, StorageNode, valuesOf } from '../../support/store.js';

async function leaderAndFollower() {
  const node = await StorageNode.started();
  const [leader, follower] = [1, 2].map((group) => node.create(group, { segmentBytes: 40_000 }));
  const { values, batches } = numbered(60, 3000);
  leader.appendHidden(1, Buffer.from('opening'), 2);
  await node.write(leader, batches);
  return { node, leader, follower, values, batches };
}

t.test('an install replaces history, snapshot and terms, and keeps the vote', async (t) => {
  const { node, leader, follower, values } = await leaderAndFollower();
  leader.raiseStart(30);
  await node.run(evictBelow(leader, 30));
  t.equal(await node.run(leader.readCommittedEntries(0, 1000)), null);
  follower.saveVote(9, { node: 4, incarnation: 0 });
  await node.write(follower, numbered(10, 3000).batches, 1);
  follower.appendBatch(batchOf('from a deposed leader'), 1);

  await node.run(copyLog(leader, follower));
  t.equal(follower.durable, 61);
  await node.restart();
  const log = node.log(2);
  t.same([log.term, log.end, log.committed, log.kafkaStart, log.termAt(60)], [9, 61, 61, 30, 2]);
  t.equal(log.owner.digest, leader.owner.digest);
  t.same(await node.run(valuesOf(log)), values.slice(30));
});

t.test('pending entries that continue the snapshot stay, and commit after it', async (t) => {
  const { node, leader, follower, values, batches } = await leaderAndFollower();
  follower.appendHidden(1, Buffer.from('opening'), 2);
  for (const batch of [...batches, batchOf('later')]) follower.appendBatch(batch, 2);
  await node.run(flushed(follower));
  const copied = copyLog(leader, follower);
  follower.commit(62);
  t.equal(follower.committed, 0);
  await node.run(copied);
  await node.clock.until(() => follower.committed === 62);
  t.same(await node.run(valuesOf(follower)), [...values, 'later']);
});

t.test('a transfer that is damaged, reordered or cut short is refused, and leaves nothing behind', async (t) => {
  const { node, leader, follower } = await leaderAndFollower();
  await node.write(follower, [batchOf('kept')]);
  await node.run(node.store.checkpoint());
  const files = node.segmentFiles();
  const transfer = leader.openTransfer();
  const chunks = [await node.run(transfer.next(50_000)), await node.run(transfer.next(50_000))];
  transfer.close();
  const flipped = Buffer.from(chunks[1]);
  flipped[500] ^= 1;
  for (const [last, message] of [
    [(install) => install.write(flipped), /damaged/],
    [(install) => install.write(chunks[0]), /out of order/],
    [(install) => install.finish(), /ends early/],
  ]) {
    const install = follower.beginInstall(transfer.header);
    await node.run(install.write(chunks[0]));
    await t.rejects(node.run(last(install)), { name: 'DecodeError', message });
    install.abort();
  }
  transfer.header[transfer.header.length - 1] ^= 1;
  t.throws(() => follower.beginInstall(transfer.header), { name: 'DecodeError' });
  await node.write(follower, [batchOf('more')]);
  await node.clock.advance(100);
  t.same(node.segmentFiles(), files);
  t.same(await node.run(valuesOf(follower)), ['kept', 'more']);
});
