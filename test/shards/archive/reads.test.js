import t from 'tap';
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { OffsetForLeaderEpoch } from '#ipc/kafka/apis/offset-for-leader-epoch.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { EARLIEST, SimulatedConsumer } from '../../simulation/consumer.js';
import { restoredFrom } from '../../simulation/tiered.js';
import { committedRecords, TransactionalProducer } from '../../simulation/transactional.js';
import { range, Stage, TOPIC, valueAt } from './stage.js';

const MAX_TIMESTAMP = -3;
const EARLIEST_LOCAL = -4;

t.test('every offset is read from whichever tier has it, and the manifest stays small', async (t) => {
  const stage = await Stage.create();
  const { cluster, consumer } = stage;
  await stage.write(100);
  await stage.untilEvicted();
  t.ok((await cluster.run(consumer.listOffset(EARLIEST_LOCAL))) > 180);
  t.equal(await cluster.run(consumer.listOffset(EARLIEST)), 0);
  await stage.write(2);

  const firsts = [];
  for (const offset of range(0, 204)) {
    const { stored } = await cluster.run(consumer.fetch(offset, { maxBytes: 1 }));
    firsts.push(String(stored[0].value));
  }
  t.same(firsts, range(0, 204).map(valueAt));
  const { manifest, needed } = stage.published;
  t.ok(
    needed.length > 40 && manifest.extents.length <= 9,
    `${manifest.extents.length} entries for ${needed.length} objects`,
  );
  t.ok(manifest.extents[0].level >= 2, 'pages spill too');
});

t.test('readers share downloads, a sequential one is read ahead of, and the disk cache is bounded', async (t) => {
  const cacheBytes = 30 * 4096;
  const stage = await Stage.create({ shards: [1], settings: { 'remote.log.cache.bytes': String(cacheBytes) } });
  const { cluster, consumer } = stage;
  await stage.write(100);
  await stage.untilEvicted();

  stage.bucket.maxLatencyMs = 100;
  await cluster.run(Promise.all(range(0, 5).map(() => consumer.fetch(0))));
  t.equal(stage.statistics().chunkDownloads, 1, 'five readers, one download');
  await cluster.run(consumer.fetch(2));
  await cluster.advance(2000);
  t.ok(stage.statistics().chunkDownloads >= 4, 'the second chunk and those after it');

  t.same(await stage.readAll(), range(0, 200));
  // From the middle of each batch, so that no read follows on from another.
  for (const batch of range(0, 100)) await cluster.run(consumer.fetch(2 * batch + 1));
  const { chunkDownloads, diskHits } = stage.statistics();
  const { disk } = cluster.nodes[0];
  const files = (await cluster.run(disk.list('remote-cache/1-0'))).map((name) => `remote-cache/1-0/${name}`);
  t.ok(files.length > 20 && files.length * 4096 <= cacheBytes, `${files.length} files`);
  await cluster.run(consumer.fetch(150));
  t.match(stage.statistics(), { chunkDownloads, diskHits: diskHits + 1 }, 'what has left memory is on disk');

  for (const file of files) await cluster.run(disk.writeFile(file, Buffer.from('rotten')));
  t.equal(String((await cluster.run(consumer.fetch(160))).stored[0].value), valueAt(160), 'a bad file is passed over');
  await cluster.run(cluster.nodes[0].stop());
  cluster.nodes[0].start();
  await cluster.advance(2000);
  t.same(await cluster.run(cluster.nodes[0].disk.list('remote-cache')), [], 'a restart clears the cache');
});

t.test('what is read in sequence goes to the disk cache only the second time', async (t) => {
  const stage = await Stage.create({ shards: [1] });
  await stage.write(100);
  await stage.untilEvicted();
  const passes = [];
  while (passes.length < 3) {
    t.same(await stage.readAll(), range(0, 200));
    passes.push(stage.statistics());
  }
  const [first, second, third] = passes;
  t.ok(first.chunkDownloads <= 100, 'no chunk is downloaded twice');
  t.ok(10 * first.diskCacheBytes < second.diskCacheBytes);
  t.ok(third.chunkDownloads - second.chunkDownloads < 10);
});

t.test('readers at different places get the right bytes while the pages of chunks are reused', async (t) => {
  const stage = await Stage.create({ shards: [1] });
  const { cluster, consumer } = stage;
  const small = (offset) => `${offset}`.padEnd(80, '.');
  for (const offset of range(0, 300)) await stage.send([{ value: small(offset) }]);
  await stage.untilEvicted();
  const readFrom = async (from) => {
    const values = [];
    for (let offset = from; offset < 300; offset = from + values.length) {
      const { stored } = await consumer.fetch(offset, { maxBytes: 700 });
      values.push(...stored.map(({ value }) => String(value)));
    }
    return values;
  };
  const starts = [0, 1, 70, 140, 0];
  t.same(
    await cluster.run(Promise.all(starts.map(readFrom))),
    starts.map((from) => range(from, 300).map(small)),
  );
  t.ok(stage.statistics().diskHits > 0, 'memory did not hold them all');
});

t.test('time queries search both tiers, and never answer below the log start', async (t) => {
  const stage = await Stage.create();
  const { cluster, consumer } = stage;
  const baseMs = cluster.clock.now() - 100_000;
  const times = range(0, 120).map((offset) => baseMs + offset * 100 + cluster.random.below(1500));
  times[40] = baseMs + 90_000;
  await stage.write(58, (offset) => times[offset]);
  await stage.untilEvicted();
  await stage.write(2, (offset) => times[offset]);

  for (const start of [0, 41]) {
    await stage.askLeader(DeleteRecords, {
      topics: [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: start }] }],
      timeoutMs: 1000,
    });
    const firstAt = (timestamp) => times.findIndex((time, offset) => offset >= start && time >= timestamp);
    const asked = [0, ...times, baseMs + 90_001];
    const answers = [];
    for (const timestamp of asked) answers.push(await cluster.run(consumer.listOffset(timestamp)));
    t.same(answers, asked.map(firstAt), `from ${start}`);
    t.equal(await cluster.run(consumer.listOffset(MAX_TIMESTAMP)), firstAt(Math.max(...times.slice(start))));
  }
});

t.test('OffsetForLeaderEpoch answers as Kafka does for epochs that are only in the bucket', async (t) => {
  const stage = await Stage.create();
  const epochs = [];
  for (const batches of [20, 0, 15, 1, 20]) {
    await stage.changeLeader();
    await stage.write(batches);
    epochs.push(stage.leader.term);
  }
  await stage.untilEvicted();
  const ask = async (asked, leaderEpoch) => {
    const request = { topics: [{ topic: TOPIC, partitions: [{ partition: 0, currentLeaderEpoch: -1, leaderEpoch }] }] };
    const answer = (await asked.askLeader(OffsetForLeaderEpoch, request)).topics[0].partitions[0];
    return [answer.errorCode, answer.leaderEpoch, answer.endOffset];
  };
  const [first, empty, third, short, last] = epochs;
  const restored = new Stage(await restoredFrom(stage.cluster));
  for (const [name, asked] of Object.entries({ original: stage, restored })) {
    t.same(await ask(asked, first - 1), [0, first - 1, 0], `${name}: before the first record`);
    t.same(await ask(asked, first), [0, first, 40]);
    t.same(await ask(asked, empty), [0, first, 40], 'an epoch without records');
    t.same(await ask(asked, third), [0, third, 70]);
    t.same(await ask(asked, short), [0, short, 72]);
    t.same(await ask(asked, last), [0, last, 112]);
    t.same(await ask(asked, asked.leader.term), [0, asked.leader.term, 112], 'the current epoch');
    t.same(await ask(asked, asked.leader.term + 1), [0, -1, -1], 'a future epoch');
  }
});

t.test('read_committed hides every abort, from any offset across the boundary of the tiers', async (t) => {
  const stage = await Stage.create({ configs: { 'local.retention.bytes': 12_000 } });
  const { cluster } = stage;
  const { random } = cluster;
  const producers = range(0, 3).map((index) => new TransactionalProducer(cluster.client, `writer ${index}`));
  const open = new Map();
  const committed = [];
  const aborts = [];
  const end = async (producer) => {
    const commits = random.chance(0.4);
    await cluster.run(producer.end(commits));
    if (commits) committed.push(...open.get(producer));
    else aborts.push({ producerId: producer.producerId, offsets: open.get(producer) });
    open.delete(producer);
  };
  for (const producer of producers) await cluster.run(producer.init());
  for (let step = 0; step < 150; step++) {
    const producer = random.pick(producers);
    const { baseOffset } = await cluster.run(producer.write(TOPIC, 0, ['x'.repeat(100)]));
    open.set(producer, [...(open.get(producer) ?? []), baseOffset]);
    if (random.chance(producer === producers[0] ? 0.05 : 0.5)) await end(producer);
    if (step % 10 === 0) await cluster.advance(600);
  }
  for (const producer of [...open.keys()]) await end(producer);
  await cluster.advance(3000);
  const { localStart, kafkaCommitted } = stage.leader.log;
  t.ok(
    localStart > 50 && localStart < kafkaCommitted - 10 && aborts.length > 20,
    `${aborts.length} aborts; local from ${localStart} to ${kafkaCommitted}`,
  );

  const consumer = new SimulatedConsumer(cluster.client, TOPIC, 0, 1);
  const wrong = [];
  for (const offset of range(0, kafkaCommitted)) {
    const fetched = await cluster.run(consumer.fetch(offset, { maxBytes: 1500 }));
    const isRead = (each) => each >= offset && each < fetched.next;
    const shown = committedRecords(fetched, offset).map((record) => record.offset);
    const listed = fetched.abortedTransactions.map(({ firstOffset }) => firstOffset);
    const isSorted = listed.every((first, index) => index === 0 || listed[index - 1] < first);
    const isComplete = aborts.every(({ offsets }) => !offsets.some(isRead) || listed.includes(offsets[0]));
    const expected = committed.filter(isRead).sort((a, b) => a - b);
    if (!isSorted || !isComplete || shown.join() !== expected.join()) wrong.push(offset);
  }
  t.same(wrong, []);
});

t.test('a new replica copies only the local part, and then serves all of it', async (t) => {
  const stage = await Stage.create();
  const { cluster } = stage;
  await stage.write(100);
  await stage.untilEvicted();
  const node = cluster.nodes.find(({ id }) => id !== stage.leader.leader);
  cluster.mayWipe = true;
  node.kill();
  node.wipe();
  await stage.configure({ 'local.retention.bytes': -2 });
  node.start();
  await cluster.until(() => node.isReady && node.replica(stage.group)?.log.kafkaCommitted === 200);
  await cluster.settle();
  t.ok(node.replica(stage.group).log.sizeBytes < 8192);
  t.equal(stage.statistics().chunkDownloads, 0);
  t.ok(stage.leader.transferLeadership(node.id));
  await cluster.until(() => stage.leader?.leader === node.id);
  t.same(await stage.readAll(), range(0, 200));
});

t.test(
  'a fetch that races with retention gets its data or is out of range, and nothing is called damage',
  async (t) => {
    const stage = await Stage.create({ shards: [1] });
    const { cluster, bucket, consumer } = stage;
    await stage.write(40);
    await stage.untilEvicted();
    let release;
    bucket.onStep = (kind, key) => {
      if (kind !== 'get' || !key.endsWith('.records')) return undefined;
      bucket.onStep = () => {};
      return new Promise((resolve) => {
        release = resolve;
      });
    };
    const racing = consumer.fetchFrom(0, 0);
    await cluster.until(() => release !== undefined);
    await stage.askLeader(DeleteRecords, {
      topics: [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: 60 }] }],
      timeoutMs: 1000,
    });
    await cluster.until(() => stage.published.manifest.startOffset === 60);
    await stage.untilTidy();
    release();
    t.equal((await cluster.run(racing)).errorCode, ErrorCode.offsetOutOfRange);
    t.same(stage.errors, []);
  },
);
