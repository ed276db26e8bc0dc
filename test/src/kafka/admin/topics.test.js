import t from 'tap';
import { CreatePartitions } from '#ipc/kafka/apis/create-partitions.js';
import { CreateTopics } from '#ipc/kafka/apis/create-topics.js';
import { DeleteTopics } from '#ipc/kafka/apis/delete-topics.js';
import { DescribeCluster } from '#ipc/kafka/apis/describe-cluster.js';
import { DescribeTopicPartitions } from '#ipc/kafka/apis/describe-topic-partitions.js';
import { InitProducerId } from '#ipc/kafka/apis/init-producer-id.js';
import { Metadata } from '#ipc/kafka/apis/metadata.js';
import { ErrorCode, errorName } from '#ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '#ipc/placement.js';
import { SimulatedCluster } from '../../../simulation/cluster.js';
import { SimulatedProducer } from '../../../simulation/producer.js';
import { ask, read, replicasOf, startNode, write } from '../../../support/admin.js';

const names = (results) => results.map(({ errorCode }) => errorName(errorCode));
const create = async (cluster, nodeId, topics, request) =>
  (await ask(cluster, nodeId, CreateTopics, { topics, ...request })).topics;
const describe = async (cluster, nodeId, name, allowAutoTopicCreation = false) =>
  (await ask(cluster, nodeId, Metadata, { topics: [{ name }], allowAutoTopicCreation })).topics[0];

t.test('a topic can be used through another node the moment that it is created', async (t) => {
  const cluster = await SimulatedCluster.start();
  const { producerId, producerEpoch } = await ask(cluster, 0, InitProducerId, {
    transactionalId: null,
    transactionTimeoutMs: 0,
  });
  const errors = [];
  for (let round = 0; round < 100; round++) {
    const name = `topic-${round}`;
    const [creator, user] = [round % 3, (round + 1) % 3];
    // The second node learns of the topic well after the first has answered.
    for (const node of cluster.nodes) node.disk.extraLatencyMs = node.id === user ? 20 : 0;
    const [created] = await create(cluster, creator, [{ name }]);
    const { errorCode, partitions } = await describe(cluster, user, name);
    const producer = new SimulatedProducer(cluster.client, name, 0, { producerId, producerEpoch });
    const written = await cluster.run(producer.sendTo(partitions[0]?.leaderId ?? 0, producer.batch([{ value: 'a' }])));
    errors.push(...names([created, { errorCode }, ...partitions, written]).filter((error) => error !== 'NONE'));
  }
  t.same(errors, []);
});

t.test('through elections, no node pairs an epoch with a second leader, and an unknown leader is -1', async (t) => {
  const cluster = await SimulatedCluster.start();
  await cluster.run(cluster.createTopic('orders', { partitions: 3 }));
  const leadersByEpoch = new Map();
  const leaderless = new Set();
  const poll = async () => {
    for (let round = 0; round < 15; round++) {
      for (const { id } of cluster.nodes.filter(({ isReady }) => isReady)) {
        for (const { partitionIndex, leaderId, leaderEpoch, errorCode } of (await describe(cluster, id, 'orders'))
          .partitions) {
          const epoch = `${partitionIndex}/${leaderEpoch}`;
          if (errorCode !== 0) leaderless.add(`${errorName(errorCode)} ${leaderId}`);
          else leadersByEpoch.set(epoch, new Set([...(leadersByEpoch.get(epoch) ?? []), leaderId]));
        }
      }
      await cluster.advance(round ** 2);
    }
  };
  for (const node of cluster.nodes) {
    node.kill();
    await poll();
    node.start();
    await poll();
  }
  t.ok(leadersByEpoch.size >= 6);
  t.same(
    [...leadersByEpoch].filter(([, leaders]) => leaders.size > 1),
    [],
  );
  t.same([...leaderless], ['LEADER_NOT_AVAILABLE -1']);
});

t.test('a dead node is shown as offline at once, and left out of the brokers after a session timeout', async (t) => {
  const cluster = await SimulatedCluster.start();
  await cluster.run(cluster.createTopic('orders'));
  cluster.nodes[0].kill();
  await cluster.advance(1000);
  const { brokers, controllerId, topics } = await ask(cluster, 1, Metadata, { topics: null });
  t.same(
    brokers.map(({ nodeId }) => nodeId),
    [0, 1, 2],
  );
  await cluster.advance(9000);
  t.same(
    (await ask(cluster, 1, Metadata, { topics: [] })).brokers.map(({ nodeId }) => nodeId),
    [1, 2],
  );
  t.not(controllerId, 0);
  t.same([topics[0].partitions[0].isrNodes.toSorted(), topics[0].partitions[0].offlineReplicas], [[1, 2], [0]]);
  const described = await ask(cluster, 2, DescribeCluster, { includeFencedBrokers: true });
  t.same(
    described.brokers.map(({ isFenced }) => isFenced),
    [true, false, false],
  );

  t.same(names(await create(cluster, 1, [{ name: 'later', replicationFactor: 3 }])), ['NONE']);
  cluster.nodes[1].kill();
  t.same(names(await create(cluster, 2, [{ name: 'never' }], { timeoutMs: 3000 })), ['REQUEST_TIMED_OUT']);
});

t.test('a creation that meets the death of the controller happens once, and is reported as made', async (t) => {
  for (let seed = 1; seed <= 8; seed++) {
    const cluster = await SimulatedCluster.start({ seed });
    await cluster.settle();
    const controller = cluster.leaderOf(CONTROLLER_GROUP).leader;
    cluster.clock.after(seed / 2, () => cluster.nodes[controller].kill());
    const [{ errorCode, topicId }] = await create(cluster, (controller + 1) % 3, [{ name: 'orders' }]);
    await cluster.advance(1000);
    t.same([errorCode, topicId], [0, cluster.view.topic('orders').id]);
  }
});

t.test('producer ids are never given twice, across nodes and restarts', async (t) => {
  const cluster = await SimulatedCluster.start();
  const ids = [];
  for (const node of [...cluster.nodes, ...cluster.nodes]) {
    ids.push(
      (await ask(cluster, node.id, InitProducerId, { transactionalId: null, transactionTimeoutMs: 0 })).producerId,
    );
    node.losePower();
    await startNode(cluster, node);
  }
  t.equal(new Set(ids.filter((id) => id >= 0)).size, 6);
});

t.test('a node that slept through a deletion drops the data, and the same name starts clean', async (t) => {
  const cluster = await SimulatedCluster.start();
  await cluster.run(cluster.createTopic('orders'));
  await write(cluster, 'orders', ['old']);
  await cluster.settle();
  const oldGroup = cluster.groupOf('orders');
  const sleeper = cluster.nodes[2];
  sleeper.kill();
  await ask(cluster, 0, DeleteTopics, { topicNames: ['orders'] });
  await cluster.run(cluster.createTopic('orders'));
  await write(cluster, 'orders', ['new']);
  await startNode(cluster, sleeper);
  await cluster.settle();
  t.same(cluster.replicasOf(oldGroup), []);
  t.same(await read(cluster, 'orders'), ['new']);
});

t.test('requests about topics', async (t) => {
  const cluster = await SimulatedCluster.start({ settings: { 'max.partitions': '20', 'num.partitions': '2' } });

  await t.test('each topic of a request succeeds or fails alone', async (t) => {
    const on = (...lists) => lists.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds }));
    const cases = [
      [{ name: 'a.b' }, 'NONE'],
      [{ name: 'a_b' }, 'INVALID_TOPIC_EXCEPTION'],
      [{ name: '../escape' }, 'INVALID_TOPIC_EXCEPTION'],
      [{ name: 'huge', numPartitions: 2 ** 31 - 1 }, 'POLICY_VIOLATION'],
      [{ name: 'wide', replicationFactor: 4 }, 'INVALID_REPLICATION_FACTOR'],
      [{ name: 'ragged', assignments: on([0], [1, 2]) }, 'INVALID_REPLICA_ASSIGNMENT'],
      [{ name: 'gap', assignments: on([0], [1]).slice(1) }, 'INVALID_REPLICA_ASSIGNMENT'],
      [{ name: 'both', numPartitions: 1, assignments: on([0]) }, 'INVALID_REQUEST'],
      [{ name: 'null', configs: [{ name: 'retention.ms', value: null }] }, 'INVALID_CONFIG'],
      [{ name: 'tiered', configs: [{ name: 'remote.storage.enable', value: 'true' }] }, 'INVALID_CONFIG'],
      [{ name: 'manual', assignments: on([2, 0], [1, 2]) }, 'NONE'],
      [{ name: 'twice' }, 'INVALID_REQUEST'],
    ];
    const results = await create(cluster, 1, [...cases.map(([topic]) => topic), { name: 'twice' }]);
    t.same(
      names(results),
      cases.map(([, error]) => error),
    );
    t.same([...cluster.view.topics.keys()], ['a.b', 'manual']);
    t.same(replicasOf(cluster.view, 'manual'), [
      [2, 0],
      [1, 2],
    ]);
  });

  await t.test('of concurrent creations of one name, one succeeds', async (t) => {
    const attempts = cluster.nodes.map(({ id }) =>
      cluster.client.send(id, CreateTopics, { topics: [{ name: 'raced' }] }),
    );
    const results = (await cluster.run(Promise.all(attempts))).map(({ topics }) => topics[0]);
    t.same(names(results).sort(), ['NONE', 'TOPIC_ALREADY_EXISTS', 'TOPIC_ALREADY_EXISTS']);
  });

  await t.test('Metadata creates a topic that is ready in the same answer', async (t) => {
    t.match(await describe(cluster, 2, 'auto', true), {
      errorCode: 0,
      partitions: [{ errorCode: 0 }, { errorCode: 0 }],
    });
  });

  await t.test('added partitions keep the replication factor, within the limit', async (t) => {
    const grow = async (topic) =>
      names((await ask(cluster, 2, CreatePartitions, { topics: [{ name: 'manual', ...topic }] })).results);
    t.same(await grow({ count: 3, assignments: [{ brokerIds: [0] }] }), ['INVALID_REPLICA_ASSIGNMENT']);
    t.same(await grow({ count: 4, assignments: [{ brokerIds: [0, 1] }] }), ['INVALID_REPLICA_ASSIGNMENT']);
    t.same(await grow({ count: 15 }), ['POLICY_VIOLATION']);
    t.same(await grow({ count: 14 }), ['NONE']);
    t.same(
      replicasOf(cluster.view, 'manual').map(({ length }) => length),
      Array(14).fill(2),
    );
  });

  await t.test('an internal topic is made even at the limit, and can be neither grown nor deleted', async (t) => {
    await cluster.run(cluster.client.coordinatorOf('readers'));
    await cluster.settle();
    const name = '__consumer_offsets';
    t.match(await ask(cluster, 0, CreatePartitions, { topics: [{ name, count: 3 }] }), {
      results: [{ errorCode: ErrorCode.invalidRequest }],
    });
    t.same(names((await ask(cluster, 0, DeleteTopics, { topicNames: [name] })).responses), ['INVALID_REQUEST']);
  });

  await t.test('pages of any size list every partition once, in order', async (t) => {
    const expected = [...cluster.view.topics.keys()]
      .sort()
      .flatMap((name) => replicasOf(cluster.view, name).map((_, index) => `${name}/${index}`));
    for (const responsePartitionLimit of [1, 2, 5, 100]) {
      const listed = [];
      let cursor = null;
      do {
        const { topics, nextCursor } = await ask(cluster, 1, DescribeTopicPartitions, {
          responsePartitionLimit,
          cursor,
        });
        listed.push(
          ...topics.flatMap(({ name, partitions }) =>
            partitions.map(({ partitionIndex }) => `${name}/${partitionIndex}`),
          ),
        );
        cursor = nextCursor;
      } while (cursor !== null);
      t.same(listed, expected);
    }
  });
});
