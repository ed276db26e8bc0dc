import t from 'tap';
import { OFFSETS_TOPIC } from '#ipc/cluster/internal-topics.js';
import { ElectLeaders } from '#ipc/kafka/apis/elect-leaders.js';
import { ListPartitionReassignments } from '#ipc/kafka/apis/list-partition-reassignments.js';
import { ClusterAction, ManageCluster } from '#ipc/kafka/apis/manage-cluster.js';
import { UnregisterBroker } from '#ipc/kafka/apis/unregister-broker.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { ask, read, reassign, replicasOf, startNode, tally, untilBalanced, write } from '../../support/admin.js';

const preferred = (view, topic) => replicasOf(view, topic).map(([first]) => first);
const leaders = (view, topic) => view.topic(topic).partitions.map(({ group }) => view.leaderOf(group));
const hosts = (cluster, group) => cluster.nodes.filter((node) => node.replica(group) !== undefined).map(({ id }) => id);

t.test('a single node grows into a cluster with its data', async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1], settings: { 'offsets.topic.num.partitions': '6' } });
  await cluster.run(cluster.createTopic('orders', { partitions: 6 }));
  await cluster.run(cluster.client.coordinatorOf('readers'));
  for (let partition = 0; partition < 6; partition++) await write(cluster, 'orders', [`${partition}`], partition);

  for (const shardCount of [2, 1]) cluster.addNode({ shardCount }).start();
  await cluster.until(() => cluster.nodes.every(({ isReady }) => isReady));
  await untilBalanced(cluster);
  const { view } = cluster;
  t.same(tally(replicasOf(view, 'orders'), [0, 1, 2]), [2, 2, 2], 'the topic is spread, and keeps its factor');
  t.same(tally(replicasOf(view, OFFSETS_TOPIC), [0, 1, 2]), [6, 6, 6], 'the internal topic grows');
  t.same(tally(preferred(view, OFFSETS_TOPIC), [0, 1, 2]), [2, 2, 2]);
  for (let partition = 0; partition < 6; partition++)
    t.same(await read(cluster, 'orders', partition), [`${partition}`]);

  await cluster.run(cluster.createTopic('later'));
  t.equal(replicasOf(view, 'later')[0].length, 3);
});

t.test('a new node receives its share of each topic, and then leads it', async (t) => {
  const cluster = await SimulatedCluster.start();
  for (const name of ['a', 'b']) await cluster.run(cluster.createTopic(name, { partitions: 8 }));
  await startNode(cluster, cluster.addNode());
  await untilBalanced(cluster);
  await cluster.advance(16_000);
  for (const name of ['a', 'b']) {
    t.same(tally(replicasOf(cluster.view, name), [0, 1, 2, 3]), [6, 6, 6, 6]);
    t.same(tally(preferred(cluster.view, name), [0, 1, 2, 3]), [2, 2, 2, 2]);
    t.same(tally(leaders(cluster.view, name), [0, 1, 2, 3]), [2, 2, 2, 2]);
  }
});

t.test('a cluster moves to an all-new set of nodes while it is written to', async (t) => {
  const cluster = await SimulatedCluster.start();
  const old = [...cluster.nodes];
  await cluster.run(cluster.createTopic('orders', { partitions: 3 }));
  await cluster.run(cluster.client.coordinatorOf('readers'));
  t.match(await ask(cluster, 1, UnregisterBroker, { brokerId: 0 }), {
    errorCode: ErrorCode.invalidReplicationFactor,
    errorMessage: /'orders' has 3 replicas, and only 2 nodes would remain/,
  });

  for (const node of old) {
    node.toleratedFailure = /decommissioned/;
    await startNode(cluster, cluster.addNode());
  }
  for (const { id } of old) t.equal((await ask(cluster, 3, UnregisterBroker, { brokerId: id })).errorCode, 0);
  const written = [];
  while (old.some(({ failure }) => failure === null)) {
    await write(cluster, 'orders', [`${written.length}`]);
    written.push(`${written.length}`);
    await cluster.advance(50);
  }
  for (const { failure } of old) t.match(failure.message, /has been decommissioned/);
  await untilBalanced(cluster);
  const status = await ask(cluster, 4, ManageCluster, {});
  t.match(status, {
    movingPartitions: 0,
    nodes: [3, 4, 5].map((id) => ({ id, state: 'active', voter: true, replicas: 5 })),
  });
  t.same(await read(cluster, 'orders'), written);
});

t.test('a decommission can be cancelled, and a rebalance undoes a lopsided layout', async (t) => {
  const cluster = await SimulatedCluster.start();
  await cluster.run(cluster.createTopic('orders', { partitions: 6, replicationFactor: 1 }));
  const spread = () => tally(replicasOf(cluster.view, 'orders'), [0, 1, 2]);
  await ask(cluster, 0, UnregisterBroker, { brokerId: 2 });
  t.equal(await reassign(cluster, 'orders', [2]), 'INVALID_REPLICA_ASSIGNMENT');
  await ask(cluster, 0, ManageCluster, { action: ClusterAction.cancelDecommission, node: 2 });
  await untilBalanced(cluster);
  t.same(spread(), [2, 2, 2]);

  for (let partitionIndex = 0; partitionIndex < 6; partitionIndex++)
    await reassign(cluster, 'orders', [1], { partitionIndex });
  await untilBalanced(cluster);
  t.same(spread(), [0, 6, 0], "the operator's choice stands");
  await ask(cluster, 0, ManageCluster, { action: ClusterAction.rebalance });
  await untilBalanced(cluster);
  t.same(spread(), [2, 2, 2]);
});

t.test('reassignments', async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1, 2, 1, 1, 1] });
  await cluster.run(cluster.createTopic('orders', { replicationFactor: 1 }));
  await write(cluster, 'orders', ['a']);
  const group = cluster.groupOf('orders');
  const listed = async () => (await ask(cluster, 1, ListPartitionReassignments, { topics: null })).topics;

  for (const target of [[3], [1, 2, 4], [4, 0], [3], [0]]) {
    t.equal(await reassign(cluster, 'orders', target), 'NONE');
    await untilBalanced(cluster);
    await cluster.advance(100);
    t.same(replicasOf(cluster.view, 'orders'), [target]);
    t.same(hosts(cluster, group), target.toSorted(), 'only the target holds data');
    t.same(await read(cluster, 'orders'), ['a']);
  }

  cluster.nodes[4].kill();
  await reassign(cluster, 'orders', [4]);
  await cluster.advance(5000);
  t.same(await listed(), [
    {
      name: 'orders',
      partitions: [{ partitionIndex: 0, replicas: [4, 0], addingReplicas: [4], removingReplicas: [0] }],
    },
  ]);
  await write(cluster, 'orders', ['b']);
  t.equal(await reassign(cluster, 'orders', null), 'NONE');
  await cluster.advance(1000);
  t.same([await listed(), replicasOf(cluster.view, 'orders')], [[], [[0]]], 'a move to a dead node is cancelled');
  t.equal(await reassign(cluster, 'orders', null), 'NO_REASSIGNMENT_IN_PROGRESS');
  t.equal(
    await reassign(cluster, 'orders', [0, 1], { allowReplicationFactorChange: false }),
    'INVALID_REPLICATION_FACTOR',
  );
  t.equal(await reassign(cluster, 'orders', [0], { partitionIndex: -1 }), 'UNKNOWN_TOPIC_OR_PARTITION');
  t.same(await read(cluster, 'orders'), ['a', 'b']);
});

t.test('leadership returns to the first replica', async (t) => {
  const bounced = async (settings) => {
    const cluster = await SimulatedCluster.start({ settings });
    await cluster.run(cluster.createTopic('orders', { partitions: 6 }));
    cluster.nodes[2].kill();
    await cluster.advance(1000);
    return cluster;
  };

  await t.test('by itself', async (t) => {
    const cluster = await bounced();
    await startNode(cluster, cluster.nodes[2]);
    await cluster.advance(16_000);
    t.same(leaders(cluster.view, 'orders'), preferred(cluster.view, 'orders'));
  });

  await t.test('on request, and only if it is in sync', async (t) => {
    const cluster = await bounced({ 'auto.leader.rebalance.enable': 'false' });
    const elect = async (electionType) => {
      const { replicaElectionResults } = await ask(cluster, 0, ElectLeaders, { electionType, topicPartitions: null });
      return replicaElectionResults.flatMap(({ partitionResult }) => partitionResult.map(({ errorCode }) => errorCode));
    };
    t.same(await elect(0), Array(2).fill(ErrorCode.preferredLeaderNotAvailable));
    await startNode(cluster, cluster.nodes[2]);
    await cluster.advance(16_000);
    const { view } = cluster.nodes[0].broker;
    t.equal(tally(leaders(view, 'orders'), [2])[0], 0);
    t.same(await elect(1), [], 'no partition needs an unclean election');
    t.same(await elect(0), [0, 0]);
    t.same(leaders(view, 'orders'), preferred(view, 'orders'));
  });
});

t.test('a move asks for no more replicas in sync than the partition had', async (t) => {
  const cluster = await SimulatedCluster.start({ settings: { 'min.insync.replicas': '2' } });
  await cluster.run(cluster.createTopic('orders', { replicationFactor: 1 }));
  await reassign(cluster, 'orders', [0]);
  await untilBalanced(cluster);
  cluster.nodes[2].kill();
  await cluster.advance(2000);
  await reassign(cluster, 'orders', [2]);
  await write(cluster, 'orders', ['during']);
  t.same(await read(cluster, 'orders'), ['during']);
});

t.test('a move is not cancelled if its old replicas would not fit on the nodes that stay', async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1, 1, 1, 1] });
  await cluster.run(cluster.createTopic('orders'));
  await reassign(cluster, 'orders', [0, 1, 2]);
  await untilBalanced(cluster);
  cluster.nodes[3].kill();
  await cluster.advance(1000);
  await reassign(cluster, 'orders', [0, 3]);
  for (const brokerId of [2, 1]) await ask(cluster, 0, UnregisterBroker, { brokerId });
  t.equal(await reassign(cluster, 'orders', null), 'INVALID_REPLICATION_FACTOR');
});
