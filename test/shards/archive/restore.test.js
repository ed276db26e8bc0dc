import t from 'tap';
import { IncrementalAlterConfigs } from '#ipc/kafka/apis/incremental-alter-configs.js';
import { OffsetCommit } from '#ipc/kafka/apis/offset-commit.js';
import { OffsetFetch } from '#ipc/kafka/apis/offset-fetch.js';
import { CONTROLLER_GROUP } from '#ipc/placement.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { SimulatedConsumer } from '../../simulation/consumer.js';
import { Scenario } from '../../simulation/scenario.js';
import { isRestored, restoredFrom, withBucket } from '../../simulation/tiered.js';
import { readCommitted, TransactionalProducer } from '../../simulation/transactional.js';
import { verify } from '../../simulation/workloads/tiering.js';
import { range, Stage, TOPIC } from './stage.js';

function askCoordinator(cluster, groupId, api, request) {
  const { client } = cluster;
  const attempt = async () => {
    client.forget();
    const response = await client.send(await client.coordinatorOf(groupId), api, { groupId, ...request });
    const partition = response?.topics[0]?.partitions[0];
    return partition?.errorCode === 0 && partition;
  };
  return cluster.run(client.retry(attempt));
}

function commit(cluster, groupId, committedOffset) {
  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, committedOffset, committedMetadata: 'note' }] }];
  return askCoordinator(cluster, groupId, OffsetCommit, { topics });
}

function committed(cluster, groupId) {
  return askCoordinator(cluster, groupId, OffsetFetch, { topics: [{ name: TOPIC, partitionIndexes: [0] }] });
}

/** A cluster with 60 records in the bucket, 10 that never got there, and two groups. */
async function doomedStage() {
  const stage = await Stage.create({ configs: { 'max.message.bytes': 12_345 } });
  const { cluster, bucket } = stage;
  await cluster.run(cluster.createTopic('plain', { partitions: 3, replicationFactor: 1 }));
  const defaults = [{ name: 'log.retention.ms', configOperation: 0, value: '-1' }];
  await stage.askLeader(IncrementalAlterConfigs, {
    resources: [{ resourceType: 4, resourceName: '', configs: defaults }],
  });
  await stage.changeLeader();
  await stage.write(30);
  await stage.untilEvicted();
  bucket.onStep = (kind, key) => (kind === 'put' && key.startsWith('topics/') ? new Promise(() => {}) : undefined);
  await stage.write(5);
  await commit(cluster, 'behind', 17);
  await commit(cluster, 'ahead', 70);
  await cluster.advance(2000);
  return stage;
}

const doomed = await doomedStage();

async function checkRestored(t, cluster) {
  const restored = new Stage(cluster);
  t.same(await restored.readAll(), range(0, 60));
  t.match(await committed(cluster, 'behind'), { committedOffset: 17, metadata: 'note' });
  t.match(await committed(cluster, 'ahead'), { committedOffset: 60 }, 'no offset points past the restored end');
  return restored;
}

t.test(
  'topics, settings, records and group offsets come back, and the cluster carries on above the old one',
  async (t) => {
    const cluster = await restoredFrom(doomed.cluster, { shards: [2, 1, 3] });
    const restored = await checkRestored(t, cluster);
    const shapeOf = ({ view }) =>
      [TOPIC, 'plain']
        .map((name) => view.topic(name))
        .map(({ id, settings, partitions }) => [id, settings, partitions.map(({ replicas }) => replicas.length)]);
    t.same(shapeOf(cluster), shapeOf(doomed.cluster));
    t.equal(cluster.view.topic(TOPIC).settings['retention.ms'], -1);

    await restored.write(20);
    t.ok(restored.leader.term > doomed.leader.term);
    t.ok(restored.producer.producerId > doomed.cluster.view.counters.nextProducerId);
    await restored.changeLeader();
    await restored.untilEvicted();
    await commit(cluster, 'behind', 80);
    for (const node of cluster.nodes) node.losePower();
    for (const node of cluster.nodes) node.start();
    await cluster.settle();
    await cluster.advance(2000);
    t.same(await restored.readAll(), range(0, 100), 'a restart that still has --restore restores nothing');
    t.same(restored.errors, []);

    const again = await restoredFrom(cluster, { shards: [1] });
    t.same(await new Stage(again).readAll(), range(0, 100), 'a second restore, onto fewer nodes');
    t.match(await committed(again, 'behind'), { committedOffset: 80 });
  },
);

t.test('a restore that is cut short at any request to the store is finished by the next leader', async (t) => {
  let crashes = 0;
  for (let step = 0; crashes === step; step++) {
    const cluster = new SimulatedCluster(
      withBucket({ seed: 100 + step, objects: new Map(doomed.bucket.objects), restore: true }),
    );
    for (const node of cluster.nodes) node.start();
    let left = step;
    cluster.bucket.onStep = (kind, key) => {
      const node = cluster.nodes[cluster.leaderOf(CONTROLLER_GROUP)?.leader];
      if (node === undefined || (kind === 'get' && key === 'owner.json') || isRestored(cluster) || left-- !== 0) return;
      crashes++;
      node.losePower();
      cluster.clock.after(300, () => node.start());
    };
    await cluster.until(() => isRestored(cluster));
    await cluster.advance(500);
    await cluster.settle();
    await t.test(`at step ${step}`, (t) => checkRestored(t, cluster));
  }
  t.ok(crashes > 15);
});

t.test('a transaction whose marker never reached the bucket does not show as committed', async (t) => {
  const stage = await Stage.create();
  const { cluster } = stage;
  const [whole, torn, blocker] = ['whole', 'torn', 'blocker'].map(
    (id) => new TransactionalProducer(cluster.client, id),
  );
  for (const producer of [whole, torn, blocker]) await cluster.run(producer.init());
  await cluster.run(torn.write(TOPIC, 0, ['first half']));
  await cluster.run(whole.write(TOPIC, 0, ['whole']));
  await cluster.run(whole.end(true));
  await cluster.advance(200);
  // Its open transaction holds the last stable offset, and with it the uploads, in the middle of the other one.
  await cluster.run(blocker.write(TOPIC, 0, ['open']));
  await cluster.run(torn.write(TOPIC, 0, ['second half']));
  await cluster.run(torn.end(true));
  await cluster.advance(3000);
  t.match(stage.published.manifest, {
    endOffset: 3,
    openTransactions: [{ producerId: torn.producerId, firstOffset: 0 }],
  });

  let restored = cluster;
  for (const expected of [
    ['whole', 'new'],
    ['whole', 'new', 'new'],
  ]) {
    restored = await restoredFrom(restored);
    const successor = new TransactionalProducer(restored.client, 'torn');
    await restored.run(successor.init());
    await restored.run(successor.write(TOPIC, 0, ['new']));
    await restored.run(successor.end(true));
    await restored.advance(3000);
    t.same(await restored.run(readCommitted(new SimulatedConsumer(restored.client, TOPIC, 0, 1))), expected);
  }
});

t.test('what was uploaded during elections, compaction and store faults is restored at the same offsets', async (t) => {
  for (const seed of [1, 2, 3]) {
    const scenario = new Scenario(seed, { workloads: ['tiering'], faults: ['transfer', 'powerLoss', 'partition'] });
    const [{ state }] = scenario.prepared;
    state.isCompacted = seed > 1;
    await scenario.run();
    const restored = await restoredFrom(scenario.cluster);
    await t.resolves(restored.run(verify(restored, state)), `seed ${seed}: ${state.ledger.end} offsets`);
  }
});

t.test('an old cluster that runs on removes nothing that the restored one needs', async (t) => {
  const old = await Stage.create({ shards: [1], configs: { 'retention.bytes': 150_000 } });
  await old.write(260);
  await old.untilEvicted();
  const cluster = new SimulatedCluster(
    withBucket({ seed: 51, shards: [1], objects: old.bucket.objects, restore: true }),
  );
  for (const node of cluster.nodes) node.start();
  const keepWriting = async () => {
    for (let count = 0; count < 40; count++) {
      await old.producer.send([old.producer.batch([{ value: 'x'.repeat(270) }])]);
      await old.cluster.client.pause(200);
    }
  };
  void keepWriting();
  for (let elapsedMs = 0; elapsedMs < 10_000; elapsedMs += 10) {
    await old.cluster.advance(10);
    await cluster.advance(10);
  }
  const { consumer, leader } = new Stage(cluster);
  const { errorCode, records } = await cluster.run(consumer.fetchFrom(0, leader.log.kafkaStart));
  t.same([errorCode, records.length > 0], [0, true]);
});
