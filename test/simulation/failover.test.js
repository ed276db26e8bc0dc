import t from 'tap';
import { Reader } from '#ipc/codec/reader.js';
import { RaftEnvelope } from '#shards/replica/messages.js';
import { onePartition, TOPIC } from './one-partition.js';
import { SimulatedProducer } from './producer.js';

t.test(
  'a write whose reply was lost, sent again to the next leader, keeps its offset and is stored once',
  async (t) => {
    const { cluster, producer, leader, batchOf, write, readAll } = await onePartition();
    await write('a');
    const batch = batchOf('b', 'c');
    t.equal((await cluster.run(producer.sendTo(leader.id, batch))).baseOffset, 1);
    await write('d');
    leader.losePower();
    t.same(await cluster.run(producer.send([batch])), [1]);
    t.same(await readAll(), ['0=a', '1=b', '2=c', '3=d']);
  },
);

t.test('writes in flight at an isolated leader are never seen, and their offsets get one value', async (t) => {
  const { cluster, producer, consumer, group, leader, followers, batchOf, write, readAll } = await onePartition();
  await write('a');
  const other = await cluster.run(SimulatedProducer.create(cluster.client, TOPIC));
  cluster.isolate(leader);
  const stranded = producer.sendTo(leader.id, batchOf('lost', 'lost too'));
  await cluster.advance(100);
  t.equal(leader.replica(group).log.kafkaEnd, 3, 'the old leader has them');
  t.same((await cluster.run(consumer.fetchFrom(leader.id, 1))).stored, []);
  t.not((await cluster.run(stranded)).errorCode, 0);
  t.same(await cluster.run(other.send([other.batch([{ value: 'b' }])])), [1]);

  cluster.network.heal();
  await cluster.settle();
  for (const follower of followers) follower.replica(group).transferLeadership(leader.id);
  await cluster.until(() => leader.replica(group).serving);
  t.same(await readAll(), ['0=a', '1=b']);
});

t.test('an old append that arrives after newer ones removes nothing', async (t) => {
  const { cluster, producer, group, leader, followers, batchOf, readAll } = await onePartition();
  const [follower, absent] = followers;
  absent.kill();
  // Nothing commits while the leader's own disk stands still, so the follower's entries stay open to truncation.
  leader.disk.extraLatencyMs = 500;
  let oldAppend;
  cluster.network.tamper = (stream, bytes) => {
    if (stream.remoteHost === follower.host && bytes.includes('first')) oldAppend ??= { stream, bytes };
  };
  const writes = [];
  for (const value of ['first', 'second', 'third']) {
    writes.push(producer.sendTo(leader.id, batchOf(value)));
    await cluster.advance(20);
  }
  const { log } = follower.replica(group);
  t.same([log.kafkaCommitted, log.kafkaEnd], [0, 3]);
  t.equal(new Reader(oldAppend.bytes, 4).int32(), RaftEnvelope.id);

  oldAppend.stream.write(oldAppend.bytes, () => {});
  let shortest = log.kafkaEnd;
  const deadlineMs = cluster.clock.monotonic() + 20;
  await cluster.until(() => {
    shortest = Math.min(shortest, log.kafkaEnd);
    return cluster.clock.monotonic() > deadlineMs;
  });
  t.equal(shortest, 3);
  t.same(
    (await cluster.run(Promise.all(writes))).map(({ baseOffset }) => baseOffset),
    [0, 1, 2],
  );
  t.same(await readAll(), ['0=first', '1=second', '2=third']);
});

for (const [fault, strike, limitMs] of [
  ['is killed', (node) => node.kill(), 500],
  ['is frozen', (node) => node.clock.pause(), 2000],
]) {
  t.test(`every partition of a node that ${fault} has another leader within ${limitMs} simulated ms`, async (t) => {
    const { cluster, leader } = await onePartition();
    await cluster.run(cluster.createTopic('wide', { partitions: 12 }));
    await cluster.settle();
    const groups = [0, ...cluster.view.partitions.keys()];
    const startMs = cluster.clock.monotonic();
    strike(leader);
    await cluster.until(() =>
      groups.every((group) => ![undefined, leader.id].includes(cluster.leaderOf(group)?.leader)),
    );
    t.ok(cluster.clock.monotonic() - startMs < limitMs);
  });
}
