import t from 'tap';
import { sleep } from '#ipc/clock.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import { raiseStart } from '#shards/lifecycle/log-start.js';
import { campaign } from '#shards/raft/election.js';
import { Store } from '#storage/store.js';
import { onePartition } from '../../simulation/one-partition.js';
import { startNode } from '../../support/admin.js';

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

/** Takes a follower down until the leader's log starts after its end and its last term, so that it needs a copy. */
async function leaveBehind({ cluster, group, write, replica }, follower) {
  follower.kill();
  const { term } = replica;
  campaign(replica.raft);
  await cluster.until(() => replica.serving && replica.term > term);
  for (const value of 'abcdefgh') {
    await write(value);
    await cluster.advance(100);
    for (const { log } of cluster.replicasOf(group)) log.history.roll();
  }
  await cluster.run(raiseStart(replica, 7));
  await cluster.advance(5000);
}

for (const lost of ['follower', 'leader']) {
  t.test(`a long copy is finished when the loss of a ${lost} makes the partition depend on it`, async (t) => {
    const scene = await stage();
    const { cluster, leader, followers, group, write, readAll } = scene;
    await leaveBehind(scene, followers[0]);
    for (const { log } of cluster.replicasOf(group)) {
      const open = log.openTransfer.bind(log);
      log.openTransfer = () => {
        const transfer = open();
        return { ...transfer, next: (bytes) => sleep(cluster.clock, 8000).then(() => transfer.next(bytes)) };
      };
    }
    await startNode(cluster, followers[0]);
    (lost === 'leader' ? leader : followers[1]).kill();
    await write('after');
    t.same(await readAll(), ['7=g', '8=h', '9=after']);
  });
}

t.test('a full follower that was behind when it became needed stops only writes', async (t) => {
  const { cluster, followers, replica, send, write, batchOf, readAll } = await stage();
  const { term } = replica;
  const relieve = await fill(cluster, followers[0]);
  await write('missed');
  followers[1].disk.extraLatencyMs = 1e7;
  const pending = batchOf('pending');
  t.equal(await send(pending), 'REQUEST_TIMED_OUT');
  followers[1].kill();
  const proposal = raiseStart(replica, 1);
  await cluster.advance(60_000);
  t.equal(await cluster.run(proposal), false, 'nothing waits for ever');
  t.same([replica.term, await readAll()], [term, ['0=before', '1=missed']]);
  t.equal(await send(pending), 'KAFKA_STORAGE_ERROR');
  const { end } = replica.log;
  t.same([await cluster.run(raiseStart(replica, 2)), replica.log.end], [false, end], 'the tail does not grow');

  relieve();
  await cluster.advance(5000);
  t.equal(await send(pending), 'NONE');
  await write('after');
  t.same([replica.term, await readAll()], [term, ['1=missed', '2=pending', '3=after']]);
});

t.test('a follower that is too full for the copy that it needs stops only writes', async (t) => {
  const scene = await stage();
  const { cluster, followers, replica, send, batchOf, readAll } = scene;
  await leaveBehind(scene, followers[0]);
  await fill(cluster, followers[0]);
  await startNode(cluster, followers[0]);
  await cluster.advance(2000);
  followers[1].kill();
  await cluster.advance(1000);
  t.equal(await send(batchOf('refused')), 'KAFKA_STORAGE_ERROR');
  await cluster.run(raiseStart(replica, 8));
  await cluster.advance(60_000);
  t.same(await readAll(), ['7=g', '8=h']);
});

t.test('a leader that stops beside a full follower leaves a successor that serves reads', async (t) => {
  const { cluster, leader, followers, write, readAll } = await stage();
  await fill(cluster, followers[0]);
  await write('missed');
  await cluster.advance(100);
  for (const { disk } of cluster.nodes) disk.extraLatencyMs = 15;
  await cluster.run(leader.stop());
  await cluster.advance(60_000);
  t.same(await readAll(), ['0=before', '1=missed']);
});

t.test('a hand-over that fails just before the leader is held up does not end reads', async (t) => {
  const { cluster, followers, replica, send, write, batchOf, readAll } = await stage();
  const relieve = await fill(cluster, followers[0]);
  await write('missed');
  followers[1].disk.extraLatencyMs = 1e7;
  const pending = batchOf('pending');
  t.equal(await send(pending), 'REQUEST_TIMED_OUT');
  t.ok(replica.transferLeadership(followers[1].id));
  await cluster.advance(60_000);
  t.same(await readAll(), ['0=before', '1=missed']);
  t.equal(await send(pending), 'KAFKA_STORAGE_ERROR');

  relieve();
  await cluster.advance(5000);
  t.equal(await send(pending), 'NONE');
  t.same(await readAll(), ['0=before', '1=missed', '2=pending']);
});

t.test('a follower that is not full, but lacks room for the copy that it needs, stops only writes', async (t) => {
  const scene = await stage();
  const { cluster, followers, replica, send, batchOf, readAll } = scene;
  await leaveBehind(scene, followers[0]);
  const { logs } = followers[0];
  const hasRoomFor = t.capture(Store.prototype, 'hasRoomFor', () => false);
  await startNode(cluster, followers[0]);
  await cluster.advance(2000);
  followers[1].kill();
  await cluster.advance(1000);
  const refused = batchOf('refused');
  t.equal(await send(refused), 'KAFKA_STORAGE_ERROR');
  await cluster.run(raiseStart(replica, 8));
  await cluster.advance(60_000);
  t.equal(logs.filter(({ message }) => message.includes('bytes of disk to catch up')).length, 1);
  t.same(await readAll(), ['7=g', '8=h']);

  hasRoomFor.restore();
  await cluster.advance(5000);
  t.equal(await send(refused), 'NONE');
});

for (const nodes of [4, 5]) {
  for (const isHeldUp of [false, true]) {
    /** Leaves the leader a majority only with a full follower that is behind. `lose` takes the spare ones away. */
    async function dependOnFull(lose) {
      const settings = { 'default.replication.factor': String(nodes) };
      const scene = await stage({ shards: Array(nodes).fill(1), settings });
      const { cluster, followers, leader, replica, write } = scene;
      await fill(cluster, followers[0]);
      await write('missed');
      for (const follower of followers.slice(2)) lose(follower, leader, cluster.network);
      if (isHeldUp) void raiseStart(replica, 0);
      return scene;
    }
    const state = `${isHeldUp ? 'is held up' : 'refuses records'} for a full follower among ${nodes}`;

    t.test(`a leader that ${state} gives way to one that reaches the others`, async (t) => {
      const { cluster, write, readAll } = await dependOnFull((follower, leader, network) => {
        network.cut(leader.host, follower.host);
        network.cut(follower.host, leader.host);
      });
      await cluster.advance(30_000);
      await write('after');
      t.same(await readAll(), ['0=before', '1=missed', '2=after']);
    });

    t.test(`a leader that ${state} stays if the others are down`, async (t) => {
      const { cluster, replica, readAll } = await dependOnFull((follower) => follower.kill());
      const { term } = replica;
      await cluster.advance(60_000);
      t.same([replica.term, replica.raft.isHeldUp, await readAll()], [term, isHeldUp, ['0=before', '1=missed']]);
    });
  }
}
