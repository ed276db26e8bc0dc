import t from 'tap';
import { sleep } from '#ipc/clock.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import { onePartition } from '../../simulation/one-partition.js';

const KEEP_LEADERS = { 'auto.leader.rebalance.enable': 'false' };

async function stage({ settings, ...options } = {}) {
  const scene = await onePartition({ ...options, settings: { ...KEEP_LEADERS, ...settings } });
  const { cluster, producer, leader, group } = scene;
  await scene.write('before');
  const send = async (batch) => errorName((await cluster.run(producer.sendTo(leader.id, batch))).errorCode);
  return { ...scene, send, replica: cluster.leaderOf(group) };
}

/** Leaves the node only its reserve, and returns what gives it room again. */
async function fill(cluster, { disk }) {
  const { space } = disk;
  disk.space = async () => ({ totalBytes: 2 ** 30, freeBytes: 2 ** 17 });
  await cluster.advance(2000);
  return () => Object.assign(disk, { space });
}

for (const nodes of [2, 3]) {
  t.test(`a full follower that ${nodes} replicas cannot do without stops only writes`, async (t) => {
    const { cluster, followers, replica, send, batchOf, readAll } = await stage({ shards: Array(nodes).fill(1) });
    const { term } = replica;
    followers[1]?.kill();
    const relieve = await fill(cluster, followers[0]);
    t.equal(await send(batchOf('accepted')), 'NONE');
    const next = batchOf('after');
    t.equal(await send(next), 'KAFKA_STORAGE_ERROR');
    await cluster.advance(60_000);
    t.same([replica.term, await readAll()], [term, ['0=before', '1=accepted']]);

    relieve();
    await cluster.advance(2000);
    await send(next);
    await cluster.advance(100);
    t.equal(await send(next), 'NONE');
  });
}

t.test('a full follower beside a stalled one stops only writes', async (t) => {
  const { cluster, followers, replica, send, batchOf, readAll } = await stage();
  const { term } = replica;
  await fill(cluster, followers[0]);
  followers[1].disk.extraLatencyMs = 1e7;
  await send(batchOf('slow'));
  await cluster.advance(60_000);
  t.equal(await send(batchOf('refused')), 'KAFKA_STORAGE_ERROR');
  t.same([replica.term, await readAll()], [term, ['0=before', '1=slow']]);
});

t.test('a follower that was full long ago is asked again when it becomes needed', async (t) => {
  const { cluster, followers, replica, send, batchOf } = await stage();
  const relieve = await fill(cluster, followers[0]);
  await cluster.run(replica.confirmLeadership());
  await cluster.advance(1000);
  relieve();
  await cluster.advance(10_000);
  followers[1].kill();
  await cluster.advance(1000);
  t.equal(await send(batchOf('after')), 'NONE');
});

t.test('a full follower that is not needed stops nothing, and keeps its reserve', async (t) => {
  const { cluster, followers, group, send, batchOf } = await stage();
  await fill(cluster, followers[0]);
  for (const value of ['a', 'b', 'c']) t.equal(await send(batchOf(value)), 'NONE');
  await cluster.advance(5000);
  t.same(
    cluster
      .replicasOf(group)
      .map(({ log }) => log.kafkaEnd)
      .sort(),
    [1, 4, 4],
  );
});

t.test('a stalled follower that min.insync.replicas needs stops only writes', async (t) => {
  const { cluster, followers, replica, send, batchOf, readAll } = await stage({
    settings: { 'min.insync.replicas': '3' },
  });
  const { term } = replica;
  followers[0].disk.extraLatencyMs = 1e7;
  t.not(await send(batchOf('unacknowledged')), 'NONE');
  await cluster.advance(60_000);
  t.equal(await send(batchOf('refused')), 'NOT_ENOUGH_REPLICAS');
  t.same([replica.term, await readAll()], [term, ['0=before', '1=unacknowledged']]);
});

t.test('min.insync.replicas asks for no more replicas than a partition has', async (t) => {
  const { readAll } = await stage({ shards: [1], settings: { 'min.insync.replicas': '2' } });
  t.same(await readAll(), ['0=before']);
});

t.test('a copy that takes longer than a round of compaction is needed only once', async (t) => {
  const settings = { 'log.cleanup.policy': 'compact', 'log.cleaner.max.compaction.lag.ms': '10000' };
  const { cluster, producer, followers, group } = await onePartition({ settings: { ...KEEP_LEADERS, ...settings } });
  const replica = cluster.leaderOf(group);
  const write = (key) => cluster.run(producer.send([producer.batch([{ key, value: 'v' }])]));
  followers[0].kill();
  for (const key of 'abcdefgh') await write(key);
  await cluster.advance(60_000);

  let copies = 0;
  const open = replica.log.openTransfer.bind(replica.log);
  replica.log.openTransfer = () => {
    const transfer = open();
    copies++;
    return { ...transfer, next: () => sleep(cluster.clock, 4000).then(() => transfer.next(1)) };
  };
  followers[0].start();
  for (let second = 0; second < 150 && replica.inSync.length < 3; second++) {
    await write('a');
    await cluster.advance(1000);
  }
  t.same([copies, replica.inSync.length], [1, 3]);
});
