import { compressSync } from 'snappy';
import t from 'tap';
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { DescribeLogDirs } from '#ipc/kafka/apis/describe-log-dirs.js';
import { OffsetForLeaderEpoch } from '#ipc/kafka/apis/offset-for-leader-epoch.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { buildBatch } from '#ipc/records/build.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { EARLIEST, LATEST, SimulatedConsumer } from '../../simulation/consumer.js';
import { SimulatedProducer } from '../../simulation/producer.js';
import { withBody, withMaxTimestamp } from '../../support/batches.js';
import { holdBack } from '../../support/store.js';

const TOPIC = 'events';
const settings = { 'log.retention.check.interval.ms': '500', 'log.cleaner.backoff.ms': '500' };
const COMPACTED = { 'cleanup.policy': 'compact', 'segment.ms': 100, 'min.cleanable.dirty.ratio': 0.01 };

/** One partition, and ways to use it that run the clock. */
async function stage(configs = {}, shards = [1, 2, 1], overrides = {}) {
  const cluster = await SimulatedCluster.start({ shards, settings: { ...settings, ...overrides } });
  await cluster.run(cluster.createTopic(TOPIC, { configs }));
  await cluster.settle();
  const group = cluster.groupOf(TOPIC);
  const producer = await cluster.run(SimulatedProducer.create(cluster.client, TOPIC));
  const consumer = new SimulatedConsumer(cluster.client, TOPIC);
  const leader = () => cluster.nodes[cluster.leaderOf(group).leader];
  const send = async (batch) => (await cluster.run(producer.send([batch])))[0];
  const offsetAt = (timestamp) => cluster.run(consumer.listOffset(timestamp));
  return {
    cluster,
    group,
    leader,
    send,
    offsetAt,
    producer,
    consumer,
    follower: () => cluster.nodes.find((node) => node !== leader()),
    write: (...records) => send(producer.batch(records)),
    range: async () => [await offsetAt(EARLIEST), await offsetAt(LATEST)],
    read: async () => (await cluster.run(consumer.readAll())).map(({ key, value }) => `${key}=${value}`.trimEnd()),
    ask: (api, request, node = leader()) => cluster.run(cluster.client.send(node.id, api, request)),
    async fill(count) {
      for (let key = 0; key < count; key++) await send(producer.batch([{ key: String(key), value: ' '.repeat(3000) }]));
    },
    async moveTo(node) {
      await cluster.until(() => cluster.leaderOf(group)?.transferLeadership(node.id));
      await cluster.until(() => cluster.leaderOf(group)?.leader === node.id);
      await cluster.settle();
    },
    async restartAll() {
      for (const node of cluster.nodes) node.losePower();
      for (const node of cluster.nodes) node.start();
      await cluster.settle();
    },
  };
}

async function deleteRecords({ ask }, offset, { name = TOPIC, node } = {}) {
  const request = { topics: [{ name, partitions: [{ partitionIndex: 0, offset }] }], timeoutMs: 1000 };
  const { errorCode, lowWatermark } = (await ask(DeleteRecords, request, node)).topics[0].partitions[0];
  return [errorCode, lowWatermark];
}

const segmentFiles = ({ disk }, group) => disk.paths().filter((path) => path.startsWith(`segments/${group}-`));

t.test('when everything has expired, offsets carry on across a restart, and no replica keeps a file', async (t) => {
  const { cluster, group, fill, range, write, restartAll } = await stage({ 'retention.ms': 2000 });
  await fill(5);
  await cluster.advance(5000);
  t.same(await range(), [5, 5]);
  t.same(
    cluster.nodes.flatMap((node) => segmentFiles(node, group)),
    [],
  );
  await restartAll();
  t.same(await range(), [5, 5]);
  t.equal(await write({ value: 'next' }), 5);
});

t.test('retention by size keeps at least that much, in whole segments', async (t) => {
  const { cluster, fill, range } = await stage({ 'retention.bytes': 20_000, 'segment.bytes': 10_000 }, [1]);
  await fill(30);
  await cluster.advance(2000);
  t.same(await range(), [21, 30]);
});

t.test('DeleteRecords works inside a batch, holds on every replica, and refuses what Kafka does', async (t) => {
  const scene = await stage();
  const { cluster, write, range, read, moveTo, follower, restartAll } = scene;
  await write(...['a', 'b', 'c', 'd'].map((key) => ({ key, value: '1' })));
  t.same(await deleteRecords(scene, 2), [0, 2]);
  t.same(await deleteRecords(scene, 1), [0, 2]);
  t.same(await deleteRecords(scene, 5), [ErrorCode.offsetOutOfRange, -1]);
  t.same(await deleteRecords(scene, -2), [ErrorCode.offsetOutOfRange, -1]);
  t.same(await deleteRecords(scene, 3, { node: follower() }), [ErrorCode.notLeaderOrFollower, -1]);
  t.same(await deleteRecords(scene, 0, { name: 'absent' }), [ErrorCode.unknownTopicOrPartition, -1]);
  await restartAll();
  await moveTo(follower());
  t.same(await read(), ['c=1', 'd=1']);
  t.equal((await cluster.run(scene.consumer.fetch(1))).errorCode, ErrorCode.offsetOutOfRange);
  t.same(await deleteRecords(scene, -1), [0, 4]);
  t.same(await range(), [4, 4]);
  t.same(await deleteRecords(await stage(COMPACTED, [1]), 0), [ErrorCode.policyViolation, -1]);
});

for (const compression of ['none', 'gzip']) {
  t.test(`a batch (${compression}) with no max timestamp is found by time, and expires by its records`, async (t) => {
    const scene = await stage({ 'retention.ms': 5000 }, [1]);
    const { cluster, send, offsetAt, range } = scene;
    const nowMs = cluster.clock.now() - 3000;
    const records = [2, 4, 6, 8].map((delta) => ({ timestamp: nowMs + delta }));
    await send(withMaxTimestamp(buildBatch({ records, compression }), -1));
    t.same([await offsetAt(nowMs + 3), await offsetAt(nowMs + 9)], [1, -1]);
    await deleteRecords(scene, 2);
    t.equal(await offsetAt(nowMs + 3), 2);
    await cluster.advance(3500);
    t.same(await range(), [4, 4]);
  });
}

t.test('a record from the far future is refused, so it cannot hold up retention; an old one is taken', async (t) => {
  const { cluster, producer, leader, write, range } = await stage({ 'retention.ms': 1000 }, [1]);
  const yearMs = 365 * 86_400_000;
  const future = buildBatch({ records: [{ timestamp: cluster.clock.now() + 10 * yearMs }] });
  t.equal((await cluster.run(producer.sendTo(leader().id, future))).errorCode, ErrorCode.invalidTimestamp);
  await write({ timestamp: cluster.clock.now() - 10 * yearMs }, { value: 'ordinary' });
  await cluster.advance(3000);
  t.same(await range(), [2, 2]);
});

t.test('OffsetForLeaderEpoch answers for past, empty, current and future epochs', async (t) => {
  const { cluster, group, write, moveTo, follower, ask } = await stage();
  const epochs = [];
  for (const count of [2, 0, 3]) {
    await moveTo(follower());
    epochs.push(cluster.leaderOf(group).term);
    if (count > 0) await write(...Array(count).fill({ value: 'x' }));
  }
  const [past, empty, current] = epochs;
  const answers = [];
  for (const leaderEpoch of [past, empty, current, current + 1]) {
    const topics = [{ topic: TOPIC, partitions: [{ partition: 0, leaderEpoch }] }];
    const [answer] = (await ask(OffsetForLeaderEpoch, { topics })).topics[0].partitions;
    answers.push([answer.leaderEpoch, answer.endOffset]);
  }
  t.same(answers, [
    [past, 2],
    [past, 2],
    [current, 5],
    [-1, -1],
  ]);
});

t.test('raw and framed snappy are both compacted, into the framed form that every client reads', async (t) => {
  const { cluster, send, read, consumer } = await stage(COMPACTED, [1]);
  const batchOf = (compression, ...keys) =>
    buildBatch({ records: keys.map((key) => ({ key, value: compression })), timestamp: 1, compression });
  await send(withBody(batchOf('none', 'a', 'b'), 'snappy', compressSync));
  await send(batchOf('snappy', 'b', 'c', 'c'));
  await cluster.advance(2000);
  t.same(await read(), ['a=none', 'b=snappy', 'c=snappy']);
  const { records } = await cluster.run(consumer.fetch(0));
  t.equal(records.toString('latin1').split('\x82SNAPPY\0').length - 1, 2);
});

t.test('a key stays deleted when a follower that missed its tombstone becomes leader', async (t) => {
  const scene = await stage({ ...COMPACTED, 'delete.retention.ms': 1000 });
  const { cluster, write, read, moveTo } = scene;
  await write({ key: 'gone', value: '1' }, { key: 'kept', value: '1' });
  await cluster.settle();
  const follower = scene.follower();
  follower.kill();
  await write({ key: 'gone', value: null });
  await write({ key: 'last', value: '1' });
  await cluster.advance(5000);
  t.same(await read(), ['kept=1', 'last=1']);
  follower.start();
  await cluster.settle();
  await moveTo(follower);
  t.same(await read(), ['kept=1', 'last=1']);
});

async function damageLeader(scene) {
  const { cluster, group, fill, restartAll } = scene;
  await fill(30);
  await cluster.advance(10_000);
  await restartAll();
  const node = scene.leader();
  node.disk.corrupt(node.replica(group).log.segments[0].file.path, 5000);
  return node;
}

t.test('a replicated partition repairs a damaged segment from a peer, and consumers notice nothing', async (t) => {
  const scene = await stage({ 'segment.bytes': 20_000 });
  const node = await damageLeader(scene);
  const expected = Array.from({ length: 30 }, (_, key) => `${key}=`);
  t.same(await scene.read(), expected);
  await scene.cluster.until(() => node.replica(scene.group).log.damage === null);
  await scene.moveTo(node);
  t.same(await scene.read(), expected);
});

t.test('an unreplicated partition with a damaged segment goes offline alone, and keeps its files', async (t) => {
  const scene = await stage({ 'segment.bytes': 20_000 }, [1]);
  const { cluster, consumer, group } = scene;
  const node = await damageLeader(scene);
  const files = segmentFiles(node, group);
  const { errorCode, stored } = await cluster.run(consumer.fetchFrom(0, 0));
  t.same([errorCode, stored], [ErrorCode.kafkaStorageError, []]);
  await cluster.run(cluster.createTopic('other'));
  const other = await cluster.run(SimulatedProducer.create(cluster.client, 'other'));
  t.same(await cluster.run(other.send([other.batch([{ value: 'fine' }])])), [0]);
  await cluster.advance(5000);
  t.same([cluster.leaderOf(group), segmentFiles(node, group)], [undefined, files]);
});

t.test('a full disk refuses records with a retriable error, until DeleteRecords makes room', async (t) => {
  const scene = await stage({ 'segment.bytes': 50_000 }, [1]);
  const { cluster, producer, fill, read, ask } = scene;
  await fill(100);
  // Until the spare journal files have gone, giving them up would make room.
  await cluster.advance(75_000);
  const { disk } = scene.leader();
  disk.totalBytes = Math.floor(disk.usedBytes * 1.1) + 1;
  await cluster.advance(2000);
  const batch = producer.batch([{ value: 'more' }]);
  t.equal((await cluster.run(producer.sendTo(0, batch))).errorCode, ErrorCode.kafkaStorageError);
  t.equal((await read()).length, 100);
  const [{ logDir, topics, usableBytes }] = (await ask(DescribeLogDirs, { topics: null })).results;
  t.match([logDir, topics], ['/data', [{ name: TOPIC, partitions: [{ partitionIndex: 0 }] }]]);
  t.ok(topics[0].partitions[0].partitionSize > 300_000 && usableBytes < 100_000);
  t.same(await deleteRecords(scene, 90), [0, 90]);
  t.equal(await scene.send(batch), 100);
});

/** Leaves `node` with `freeBytes` beyond its reserve, which is a tenth of so small a disk. */
function leaveRoom({ disk }, freeBytes) {
  disk.totalBytes = Math.floor((disk.usedBytes + freeBytes) / 0.9);
}

t.test('a follower starts no copy of a log that its disk cannot hold, and copies it once it can', async (t) => {
  const scene = await stage({ 'segment.bytes': 50_000 });
  const { cluster, group, fill } = scene;
  const follower = scene.follower();
  follower.kill();
  await fill(300);
  await deleteRecords(scene, 50);
  await cluster.advance(3000);
  leaveRoom(follower, 500_000);
  let copiedBlocks = 0;
  follower.start();
  follower.disk.intercept = (operation, path) => {
    if (operation === 'write' && path.startsWith(`segments/${group}-`)) copiedBlocks++;
  };
  await cluster.advance(5000);
  t.same([copiedBlocks, follower.replica(group).log.kafkaCommitted], [0, 0]);
  follower.disk.totalBytes = 2 ** 40;
  await cluster.until(() => follower.replica(group).log.kafkaCommitted === 300);
});

t.test('a copy is given up when the disk fills meanwhile, so that the node can go on writing', async (t) => {
  const scene = await stage({ 'segment.bytes': 50_000 });
  const { cluster, group, fill } = scene;
  const follower = scene.follower();
  follower.kill();
  await fill(500);
  await deleteRecords(scene, 50);
  await cluster.advance(3000);
  follower.start();
  await cluster.until(() => segmentFiles(follower, group).length > 0);
  leaveRoom(follower, 300_000);
  await cluster.advance(5000);
  t.same([follower.replica(group).incoming, segmentFiles(follower, group)], [null, []]);
});

t.test('the log start catches up with what a full disk evicted before its node led', async (t) => {
  const scene = await stage({ 'segment.bytes': 10_000, 'retention.bytes': 20_000 }, [1, 1, 1], {
    'log.retention.check.interval.ms': '60000',
  });
  const { cluster, group, fill, moveTo, range } = scene;
  await fill(30);
  const follower = scene.follower();
  await cluster.advance(10_000);
  leaveRoom(follower, -1000);
  await cluster.until(() => follower.replica(group).log.localStart === 21);
  follower.disk.totalBytes = 2 ** 40;
  await cluster.advance(3000);
  await moveTo(follower);
  await cluster.advance(2000);
  t.same(await range(), [21, 30]);
});

t.test('a leader outlives a follower that dies while a read for it waits its turn', async (t) => {
  const scene = await stage();
  const { cluster, group, fill, write } = scene;
  const follower = scene.follower();
  follower.kill();
  await fill(5);
  const replica = cluster.leaderOf(group);
  const { catchUp } = replica.shard.groups;
  catchUp.credit(Infinity);
  catchUp.refilledAtMs = replica.shard.clock.monotonic();
  catchUp.credit(-(256 << 20));
  follower.start();
  await cluster.until(() => replica.raft.followers.some(({ reading }) => reading));
  follower.kill();
  await cluster.advance(10_000);
  t.equal(await write({ value: 'next' }), 5);
  follower.start();
  await cluster.until(() => follower.replica(group)?.log.kafkaCommitted === 6);
});

t.test('a stalled disk refuses records once its backlog is large, though their requests time out', async (t) => {
  const { cluster, group, producer, leader, write } = await stage({}, [1]);
  const resume = holdBack(leader().disk, (operation) => operation === 'commit');
  const batch = buildBatch({ records: [{ value: ' '.repeat(100_000) }], timestamp: cluster.clock.now() });
  const errorCodes = [];
  for (let count = 0; count < 40; count++) errorCodes.push((await cluster.run(producer.sendTo(0, batch))).errorCode);
  t.equal(errorCodes.at(-1), ErrorCode.kafkaStorageError);
  t.ok(cluster.leaderOf(group).log.pendingBytes < 2_000_000);
  resume();
  await cluster.advance(2000);
  t.ok((await write({ value: 'next' })) > 0);
});

t.test("the controller's log stays bounded, and a node that was down catches up from its snapshot", async (t) => {
  const { cluster } = await stage();
  const absent = cluster.nodes.find(({ id }) => id !== cluster.leaderOf(0).leader);
  absent.kill();
  const configs = { 'leader.replication.throttled.replicas': Array(2000).fill('0:1').join() };
  for (let index = 0; index < 40; index++) {
    await cluster.run(cluster.createTopic(`topic-${index}`, { replicationFactor: 1, configs }));
  }
  await cluster.advance(3000);
  const { log } = cluster.leaderOf(0);
  t.ok(log.sizeBytes < 140_000 && log.replicableFrom > 0, `${log.sizeBytes} bytes are kept`);
  absent.start();
  await cluster.settle();
  t.equal(absent.broker.view.topics.size, 41);
});
