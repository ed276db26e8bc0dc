import t from 'tap';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { Archiver } from '#shards/archive/archiver.js';
import { ObjectDamage } from '#shards/archive/stored.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { restoredFrom, withBucket } from '../../simulation/tiered.js';
import { range, Stage } from './stage.js';

const SCRUBBING = { 'remote.log.scrub.interval.ms': '1000' };

t.test('a quiet partition is uploaded within its interval, however often its leader changes', async (t) => {
  const settings = { 'remote.log.manager.task.interval.ms': '10000' };
  const stage = await Stage.create({ settings, configs: { 'segment.bytes': 1 << 20 } });
  await stage.write(1);
  for (let count = 0; count < 4; count++) {
    await stage.cluster.advance(2000);
    await stage.changeLeader();
  }
  t.equal(stage.published, null);
  t.ok(stage.statistics().longestWaitMs >= 8000 && stage.statistics().waitingBytes > 600);
  await stage.cluster.advance(3500);
  t.equal(stage.published.manifest.endOffset, 2);
  t.equal(stage.statistics().waitingBytes, 0);
});

t.test('the leader may lose power before or after any request to the store', async (t) => {
  let crashes = 0;
  for (let step = 0; crashes === step; step++) {
    const stage = await Stage.create({ seed: step, shards: step % 2 ? [1] : [1, 1, 1], settings: SCRUBBING });
    const { cluster, bucket } = stage;
    await stage.configure({ 'remote.log.copy.disable': true });
    await cluster.advance(100);
    await stage.write(8);
    const node = cluster.nodes[stage.leader.leader];
    let left = step;
    bucket.onStep = (kind, key) => {
      if (kind === 'get' || kind === 'list' || !key.startsWith('topics/') || left-- !== 0) return;
      crashes++;
      node.losePower();
      cluster.clock.after(500, () => node.start());
    };
    await stage.configure({ 'remote.log.copy.disable': false });
    await cluster.advance(1500);
    await cluster.settle();
    await stage.untilEvicted();
    await stage.untilTidy();
    t.same([await stage.readAll(), stage.errors], [range(0, 16), []], `at step ${step}`);
  }
  t.ok(crashes >= 20, 'which takes in appends, a spill and the manifests');
});

t.test('a deposed leader whose upload ends late changes nothing', async (t) => {
  const stage = await Stage.create({ settings: SCRUBBING });
  const { cluster, bucket } = stage;
  let held;
  bucket.onStep = (kind, key) => {
    if (kind !== 'put' || !key.endsWith('.records') || held !== undefined) return undefined;
    return new Promise((release) => {
      held = { key, release };
    });
  };
  await stage.write(3);
  await cluster.until(() => held !== undefined);
  const { term, leader } = stage.leader;
  cluster.isolate(cluster.nodes[leader]);
  await cluster.until(() => stage.leader?.term > term);
  cluster.client.forget();
  await stage.write(20);
  await stage.untilUploaded();
  cluster.network.heal();
  await cluster.settle();
  stage.leader.transferLeadership(leader);
  await cluster.until(() => stage.leader?.leader === leader);

  held.release();
  await cluster.until(() => bucket.objects.has(held.key));
  await stage.untilTidy();
  t.notOk(bucket.objects.has(held.key), 'its object is an orphan, though it leads again');
  await stage.untilEvicted();
  t.same(await stage.readAll(), range(0, 46));
});

t.test('an archiver that loses a race within its term starts again from a fresh sync', async (t) => {
  const stage = await Stage.create({ shards: [1], settings: SCRUBBING });
  const { cluster, bucket } = stage;
  const { machine } = cluster.nodes[0].shards[0].remoteTier(stage.group).archive;
  bucket.onStep = async (kind, key) => {
    if (kind !== 'put' || !key.endsWith('.records')) return;
    bucket.onStep = () => {};
    await machine.propose(machine.token, [{ kind: 'trim', startOffset: 0, startPosition: 0 }]);
  };
  await stage.write(20);
  await stage.untilEvicted();
  await stage.untilTidy();
  t.equal(stage.statistics().lostRaces, 1);
  t.same(await stage.readAll(), range(0, 40));

  const { manifest } = machine.state;
  const extent = {
    ...manifest.extents.at(-1),
    level: 0,
    revision: manifest.revision,
    basePosition: manifest.endPosition,
  };
  for (const baseOffset of [38, 42]) {
    const append = {
      kind: 'append',
      term: 1,
      highestProducerId: 0,
      openTransactions: [],
      extent: { ...extent, baseOffset, endOffset: 50 },
    };
    const outcome = await cluster.run(machine.propose(machine.token, [append], { fenced: true }));
    t.equal(outcome.status, 'inconsistent_update', baseOffset < 40 ? 'an overlap' : 'a gap');
  }
  t.equal(machine.state.manifest, manifest);
});

for (const [trouble, fault] of Object.entries({ down: 'unavailable', refusing: 'denied', slow: null })) {
  t.test(`with the store ${trouble}, writes and local reads go on and nothing is evicted early`, async (t) => {
    const stage = await Stage.create({ shards: [3] });
    const { cluster, bucket, consumer } = stage;
    await stage.write(20);
    await stage.untilEvicted();
    await cluster.advance(1000);
    const waiting = [];
    bucket.fault = fault;
    if (fault === null) bucket.onStep = () => new Promise((resolve) => waiting.push(resolve));
    await stage.write(30);
    await cluster.advance(200_000);
    t.ok(stage.leader.log.localStart <= 40);
    t.equal((await cluster.run(consumer.fetch(40))).stored.length > 0, true);
    const request = { topics: [{ topic: 'events', partitions: [{ partition: 0, fetchOffset: 0 }] }] };
    const { responses } = await cluster.run(cluster.client.send(0, Fetch, request, { timeoutMs: 10_000 }));
    t.equal(responses[0].partitions[0].errorCode, ErrorCode.kafkaStorageError);
    const failedAtMs = cluster.clock.monotonic();
    t.equal((await cluster.run(consumer.fetchFrom(0, 20))).errorCode, ErrorCode.kafkaStorageError);
    t.ok(cluster.clock.monotonic() - failedAtMs < 50, 'later reads do not wait their turn to fail');
    t.match(stage.errors, { length: 1, 0: /simulated.*Writes and local reads go on/ }, 'the cause is named once');

    Object.assign(bucket, { fault: null, onStep: () => {} });
    for (const resolve of waiting) resolve();
    await stage.untilEvicted();
    t.same(await stage.readAll(), range(0, 100));
  });
}

t.test('a cluster leaves alone a prefix that belongs to another, or that has been taken from it', async (t) => {
  const stage = await Stage.create({ shards: [1], settings: SCRUBBING });
  const { cluster, bucket } = stage;
  await stage.write(20);
  await stage.untilEvicted();
  await cluster.advance(1000);
  const withoutOwner = new Map([...bucket.objects].filter(([key]) => key !== 'owner.json'));
  for (const objects of [new Map(bucket.objects), withoutOwner]) {
    const before = new Map(objects);
    const stranger = await SimulatedCluster.start(withBucket({ seed: 2, shards: [1], objects }));
    await stranger.advance(10_000);
    t.same(objects, before);
  }

  const { bucket: taken } = await restoredFrom(cluster);
  bucket.objects.set('owner.json', taken.objects.get('owner.json'));
  await cluster.advance(6000);
  const before = new Map(bucket.objects);
  await stage.write(20);
  await cluster.advance(10_000);
  t.same(bucket.objects, before);
  t.match(stage.errors, { length: 1, 0: /belongs to the cluster/ });
});

t.test('a node that is started without its store evicts nothing more, and says why it cannot read', async (t) => {
  const stage = await Stage.create({ shards: [1] });
  const { cluster } = stage;
  await stage.write(20);
  await stage.untilEvicted();
  await cluster.run(cluster.nodes[0].stop());
  cluster.environment = () => ({});
  cluster.nodes[0].start();
  await cluster.settle();
  await stage.write(20);
  await cluster.advance(5000);
  t.match(stage.leader.log, { kafkaStart: 0 });
  t.ok(stage.leader.log.localStart <= 40);
  t.equal((await cluster.run(stage.consumer.fetchFrom(0, 0))).errorCode, ErrorCode.kafkaStorageError);
  t.match(stage.errors, { length: 1, 0: /Restart it with --tiered-storage/ });
});

t.test('a leader that is replaced during a round does not report what its successor has removed', async (t) => {
  const stage = await Stage.create();
  const [began, read] = [Promise.withResolvers(), Promise.withResolvers()];
  const { runRound } = Archiver.prototype;
  Archiver.prototype.runRound = () => {
    Archiver.prototype.runRound = runRound;
    began.resolve();
    return read.promise;
  };
  await stage.write(5);
  await stage.cluster.run(began.promise);
  await stage.changeLeader();
  read.reject(new ObjectDamage('an expired page', 'is missing'));
  await stage.untilUploaded();
  await stage.cluster.advance(1000);
  t.same(stage.errors, []);
});

t.test('records count as waiting until a restore would find them', async (t) => {
  const stage = await Stage.create({ shards: [1] });
  const { cluster, bucket } = stage;
  await stage.write(1);
  await stage.untilUploaded();
  let release;
  bucket.onStep = (kind, key) => {
    if (kind !== 'put' || !key.includes('/manifests/')) return;
    bucket.onStep = () => {};
    return new Promise((resolve) => {
      release = resolve;
    });
  };
  await stage.write(1);
  await cluster.until(() => release !== undefined);
  t.equal(stage.published.manifest.endOffset, 2);
  t.ok(stage.statistics().waitingBytes > 600);
  release();
  await cluster.advance(1000);
  t.same([stage.published.manifest.endOffset, stage.statistics().waitingBytes], [4, 0]);
});
