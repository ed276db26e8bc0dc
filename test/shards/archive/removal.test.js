import t from 'tap';
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { DeleteTopics } from '#ipc/kafka/apis/delete-topics.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { EARLIEST } from '../../simulation/consumer.js';
import { restoredFrom, TIERED } from '../../simulation/tiered.js';
import { range, Stage, TOPIC } from './stage.js';

t.test('DeleteRecords and retention by size and by age reach the bucket', async (t) => {
  const stage = await Stage.create();
  const { cluster, bucket } = stage;
  const start = () => cluster.run(stage.consumer.listOffset(EARLIEST));
  const storedBytes = () => bucket.keys('topics/').reduce((sum, key) => sum + bucket.objects.get(key).length, 0);
  await stage.write(100);
  await stage.untilEvicted();
  const fullBytes = storedBytes();

  await stage.askLeader(DeleteRecords, {
    topics: [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: 51 }] }],
    timeoutMs: 1000,
  });
  await cluster.advance(2000);
  t.same(await stage.readAll(), range(51, 200));
  t.ok(storedBytes() < 0.8 * fullBytes);

  await stage.configure({ 'retention.bytes': 20_000 });
  await cluster.advance(2000);
  const { remoteBytes } = stage.statistics();
  t.ok(
    remoteBytes >= 20_000 && remoteBytes < 20_000 + 2048,
    'the size limit is kept, and passed by less than an object',
  );
  t.same(await stage.readAll(), range(await start(), 200));
  t.same(bucket.keys('topics/'), stage.published.needed);

  await cluster.advance(20_000);
  await stage.write(10);
  await stage.configure({ 'retention.ms': 15_000 });
  await cluster.advance(2000);
  t.same(await stage.readAll(), range(200, 220));
  await cluster.advance(15_000);
  t.equal(await start(), 220);
  t.equal(bucket.keys('topics/').length, 1, 'only the manifest is left');

  const restored = new Stage(await restoredFrom(cluster));
  await restored.write(1);
  t.same(await restored.readAll(), [220, 221], 'and from it the offsets carry on');
});

t.test('a deleted topic leaves the bucket, and its namesake and neighbours stay', async (t) => {
  const stage = await Stage.create();
  const { cluster, bucket } = stage;
  bucket.objects.set('topics/notes/of the operator', Buffer.from('mine'));
  await stage.write(30);
  await stage.untilUploaded();
  await stage.askLeader(DeleteTopics, { topicNames: [TOPIC], timeoutMs: 2000 });
  await cluster.run(cluster.createTopic(TOPIC, { configs: TIERED }));
  await cluster.settle();
  cluster.client.forget();
  const namesake = new Stage(cluster);
  await namesake.write(20);
  await namesake.untilEvicted();
  await cluster.advance(2000);
  t.same(bucket.keys('topics/'), [...namesake.published.needed, 'topics/notes/of the operator'].sort());
  t.same(await namesake.readAll(), range(0, 40));
});

t.test('tiering can be turned on late, paused, turned off and turned on again', async (t) => {
  const stage = await Stage.create({ configs: { 'remote.storage.enable': false } });
  const { cluster, bucket } = stage;
  await stage.write(30);
  await cluster.advance(2000);
  t.same(bucket.keys('topics/'), []);
  await stage.configure({ 'remote.storage.enable': true });
  await stage.untilEvicted();

  await stage.configure({ 'remote.log.copy.disable': true });
  await cluster.advance(100);
  await stage.write(30);
  await cluster.advance(2000);
  t.equal(stage.published.manifest.endOffset, 60);
  t.same(await stage.readAll(), range(0, 120), 'what is not uploaded is not evicted');

  await t.rejects(stage.configure({ 'remote.storage.enable': false }), /remote.log.delete.on.disable/);
  const { localStart } = stage.leader.log;
  await stage.configure({ 'remote.storage.enable': false, 'remote.log.delete.on.disable': true });
  await cluster.advance(3000);
  t.equal(bucket.keys('topics/').length, 1);
  t.same(await stage.readAll(), range(localStart, 120));

  await stage.configure({ 'remote.storage.enable': true, 'remote.log.copy.disable': false });
  await stage.untilEvicted();
  t.same(await stage.readAll(), range(localStart, 120));
});

t.test('the scrubber names what is missing or damaged, once, and removes only true orphans', async (t) => {
  const stage = await Stage.create({ shards: [1], settings: { 'remote.log.scrub.interval.ms': '1000' } });
  const { cluster, bucket, consumer } = stage;
  await stage.write(40);
  await stage.untilEvicted();
  const { needed, folder, manifest } = stage.published;
  const [missing, flipped, short] = needed.filter((key) => key.endsWith('.records')).slice(1);
  const originals = new Map(bucket.objects);
  bucket.objects.delete(missing);
  bucket.objects.set(flipped, Buffer.from(originals.get(flipped)).fill(7, 100, 101));
  bucket.objects.set(short, originals.get(short).subarray(0, -1));
  const orphan = `${folder}extents/0000000000000004-8-${manifest.revision - 1}-lostattempt0.records`;
  const underWay = `${folder}extents/0000000000000080-90-${manifest.revision}-stillgoing00.records`;
  const foreign = `${folder}extents/README`;
  for (const key of [orphan, underWay, foreign]) bucket.objects.set(key, Buffer.from('x'));

  await cluster.advance(10_000);
  t.same(
    stage.errors.map((message) => message.split('. ')[0]).sort(),
    [`${missing} is missing`, `${flipped} is damaged`, `${short} has the wrong size`].map(
      (text) => `The tiered object ${text}`,
    ),
  );
  t.same(
    [orphan, underWay, foreign].map((key) => bucket.objects.has(key)),
    [false, true, true],
  );

  const offsetOf = (key) => Number(key.split('/').at(-1).split('-')[0]);
  for (const key of [missing, flipped, short]) {
    t.match(await cluster.run(consumer.fetchFrom(0, offsetOf(key))), {
      errorCode: ErrorCode.kafkaStorageError,
      next: offsetOf(key),
    });
    bucket.objects.set(key, originals.get(key));
  }
  t.same(await stage.readAll(), range(0, 80), 'putting them back is the whole repair');
});

t.test('a compacted topic keeps its tombstones, so no key comes back from the bucket', async (t) => {
  const configs = { 'cleanup.policy': 'compact', 'delete.retention.ms': 0, 'min.cleanable.dirty.ratio': 0.01 };
  const stage = await Stage.create({ configs, settings: { 'log.cleaner.backoff.ms': '200' } });
  const { cluster, bucket } = stage;
  const fill = async () => {
    for (let count = 0; count < 30; count++) await stage.send([{ key: 'filler', value: 'x'.repeat(400) }]);
  };
  await stage.send([{ key: 'doomed', value: 'alive' }]);
  await fill();
  await stage.untilEvicted();
  bucket.fault = 'unavailable';
  await stage.send([{ key: 'doomed', value: null }]);
  for (let round = 0; round < 3; round++) {
    await fill();
    await cluster.advance(2000);
  }
  bucket.fault = null;
  await stage.untilEvicted();
  const records = await cluster.run(stage.consumer.readAll());
  t.ok(records.length < 80, 'compaction ran before the upload');
  t.same(
    records.filter(({ key }) => String(key) === 'doomed').map(({ value }) => value && String(value)),
    ['alive', null],
  );
});

t.test('the scrubber does not report pages that DeleteRecords removes while it walks an older manifest', async (t) => {
  const stage = await Stage.create({ shards: [1], settings: { 'remote.log.scrub.interval.ms': '100000' } });
  const { cluster, bucket } = stage;
  await stage.write(200);
  await stage.untilEvicted();
  const held = new Map();
  bucket.onStep = (kind, key) => {
    const step = key.includes('/manifests/') && { put: 'publish', list: held.has('publish') && 'scrub' }[kind];
    if (step && !held.has(step)) return new Promise((release) => held.set(step, release));
  };
  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: 400 }] }];
  await stage.askLeader(DeleteRecords, { topics, timeoutMs: 1000 });
  await cluster.until(() => held.size === 2);
  held.get('publish')();
  await cluster.until(() => !bucket.keys('topics/').some((key) => key.endsWith('.page')));
  held.get('scrub')();
  await cluster.advance(1000);
  t.same(stage.errors, []);
});

t.test('a scrub that outlasts its leadership does not report what the next leader removes', async (t) => {
  const stage = await Stage.create({ settings: { 'remote.log.scrub.interval.ms': '30000' } });
  const { cluster, bucket } = stage;
  await stage.write(60);
  await stage.untilEvicted();
  let release;
  bucket.onStep = (kind, key) => {
    if (kind !== 'list' || !key.includes('/manifests/') || release !== undefined) return;
    return new Promise((resolve) => {
      release = resolve;
    });
  };
  await cluster.until(() => release !== undefined);
  const { term, leader } = stage.leader;
  cluster.isolate(cluster.nodes[leader]);
  await cluster.until(() => stage.leader?.term > term);
  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: 120 }] }];
  await stage.askLeader(DeleteRecords, { topics, timeoutMs: 1000 });
  await cluster.until(() => !bucket.keys('topics/').some((key) => key.endsWith('.page')));
  release();
  await cluster.advance(1000);
  t.same(stage.errors, []);
});

t.test('what expired before tiering was turned on does not count toward retention.bytes', async (t) => {
  const configs = { 'remote.storage.enable': false, 'local.retention.bytes': -2, 'retention.bytes': 30_000 };
  const stage = await Stage.create({ configs });
  await stage.write(400);
  const { cluster, producer, bucket } = stage;
  await cluster.advance(2000);
  const start = stage.leader.log.kafkaStart;
  bucket.maxLatencyMs = 20;
  const keepWriting = async () => {
    for (let count = 0; count < 100; count++) {
      await producer.send([producer.batch([{ value: 'x'.repeat(270) }])]);
      await cluster.client.pause(40);
    }
  };
  const writing = keepWriting();
  await stage.configure({ 'remote.storage.enable': true, 'retention.bytes': 150_000 });
  await cluster.run(writing);
  t.same([start > 0, stage.leader.log.kafkaStart], [true, start]);
});

t.test('only a leader that a majority confirms reports an object as missing', async (t) => {
  const stage = await Stage.create({ settings: { 'remote.log.scrub.interval.ms': '100' } });
  const { cluster, bucket } = stage;
  await stage.write(10);
  await stage.untilEvicted();
  const cutOff = cluster.nodes[stage.leader.leader];
  cluster.isolate(cutOff);
  bucket.objects.delete(stage.published.needed.find((key) => key.endsWith('.records')));
  await cluster.advance(10_000);
  const reporters = cluster.nodes.filter(({ logs }) => logs.some(({ message }) => /is missing/.test(message)));
  t.same(
    reporters.map(({ id }) => id),
    [stage.leader.leader],
  );
  t.not(stage.leader.leader, cutOff.id);
});
