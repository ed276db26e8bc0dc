import t from 'tap';
import { sleep } from '#ipc/clock.js';
import { DeleteTopics } from '#ipc/kafka/apis/delete-topics.js';
import { UnregisterBroker } from '#ipc/kafka/apis/unregister-broker.js';
import { CONTROLLER_GROUP } from '#ipc/placement.js';
import { Store } from '#storage/store.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { rpcAddressOf, SimulatedNode } from '../../simulation/node.js';
import { ask, read, reassign, refusalOf, startNode, untilBalanced, write } from '../../support/admin.js';

const clusterIds = ({ nodes }) =>
  new Set(nodes.filter(({ isReady }) => isReady).map(({ broker }) => broker.view.clusterId));
const warnings = ({ logs }) =>
  logs
    .filter(({ level }) => level === 'warn')
    .map(({ message }) => message)
    .join('\n');
const voters = (cluster) =>
  cluster
    .leaderOf(CONTROLLER_GROUP)
    .raft.membership.voters.map(({ node }) => node)
    .sort();

async function withData(options) {
  const cluster = await SimulatedCluster.start(options);
  await cluster.run(cluster.createTopic('orders'));
  await write(cluster, 'orders', ['a', 'b']);
  await cluster.settle();
  return cluster;
}

function wipe(node) {
  node.kill();
  node.wipe();
  return node;
}

t.test('a majority of the seeds does not found a cluster, and says whom it waits for', async (t) => {
  const cluster = new SimulatedCluster();
  const [first, second, third] = cluster.nodes;
  for (const node of [first, second]) node.start();
  await cluster.advance(10_000);
  t.same(cluster.replicasOf(CONTROLLER_GROUP), []);
  t.equal(warnings(first), 'Waiting for the cluster: no answer from node2:33145');

  await startNode(cluster, third);
  await cluster.settle();
  t.equal(clusterIds(cluster).size, 1);
  t.same(voters(cluster), [0, 1, 2]);
});

t.test('founders whose seeds differ found nothing', async (t) => {
  const cluster = new SimulatedCluster();
  cluster.nodes[0].seeds = [0, 1].map(rpcAddressOf);
  for (const node of cluster.nodes) node.start();
  await cluster.advance(10_000);
  t.same(cluster.replicasOf(CONTROLLER_GROUP), []);
  t.match(warnings(cluster.nodes[1]), /node 0 must agree; do all founders have the same --seeds/);
});

t.test('a wipe and a stall at any moment of the founding still leave one cluster', async (t) => {
  for (let seed = 1; seed <= 18; seed++) {
    const cluster = new SimulatedCluster({ seed, shards: [1, 1, 1] });
    const { nodes, random } = cluster;
    const [victim, stalled] = [nodes[seed % 3], nodes[(seed + 1) % 3]];
    for (const node of nodes) node.start();
    await cluster.advance(random.between(600, 750));
    stalled.clock.pause();
    await cluster.advance(random.between(0, 300));
    wipe(victim).start();
    await cluster.advance(random.between(0, 1000));
    stalled.clock.resume();
    await cluster.until(() => nodes.every(({ isReady }) => isReady));
    await cluster.settle();
    t.equal(clusterIds(cluster).size, 1, `seed ${seed}`);
  }
});

t.test('a wiped node returns under a new incarnation, and is rebuilt', async (t) => {
  const cluster = await withData();
  const group = cluster.groupOf('orders');
  const node = await startNode(cluster, wipe(cluster.nodes[0]));
  await cluster.settle();
  for (const each of [CONTROLLER_GROUP, group]) {
    t.ok(node.replica(each).raft.self.incarnation > 0);
    t.match(
      cluster.leaderOf(each).raft.membership.voters.filter((voter) => voter.node === 0),
      [node.replica(each).raft.self],
    );
  }
  await startNode(cluster, wipe(cluster.nodes[1]));
  await cluster.settle();
  await startNode(cluster, wipe(cluster.nodes[2]));
  t.same(await read(cluster, 'orders'), ['a', 'b'], 'the records outlive every disk that they were written to');
});

t.test('a wiped majority neither founds again nor votes', async (t) => {
  const cluster = await withData();
  const [survivor, ...wiped] = cluster.nodes;
  survivor.kill();
  for (const node of wiped) wipe(node).start();
  await cluster.advance(10_000);
  survivor.start();
  await cluster.advance(10_000);
  t.same(
    wiped.map((node) => [node.isReady, node.replica(CONTROLLER_GROUP)]),
    [
      [false, undefined],
      [false, undefined],
    ],
  );
  t.equal(cluster.leaderOf(cluster.groupOf('orders')), undefined);
  t.match(warnings(wiped[0]), /majority of the controller's voters could not be reached/);
});

t.test('the wiped first node of a grown cluster joins it again, though it is its own only seed', async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1] });
  for (let count = 1; count < 3; count++) await startNode(cluster, cluster.addNode());
  await untilBalanced(cluster);
  const { clusterId } = cluster.view;
  await startNode(cluster, Object.assign(wipe(cluster.nodes[0]), { seeds: [rpcAddressOf(0)] }));
  await cluster.settle();
  t.same([...clusterIds(cluster)], [clusterId]);
});

t.test('an empty disk is refused while it would make a loss final', async (t) => {
  const cluster = await withData();
  await cluster.run(cluster.createTopic('single', { replicationFactor: 1 }));
  await reassign(cluster, 'single', [2]);
  await write(cluster, 'single', ['only copy']);
  await cluster.settle();
  const node = cluster.nodes[2];
  node.kill();
  const { disk, directoryId } = node;
  node.wipe();
  t.match(await refusalOf(cluster, node), {
    name: 'OperatorError',
    message: /cannot rebuild single\. Bring its old directory back/,
  });

  await startNode(cluster, Object.assign(node, { disk, directoryId }));
  t.same(await read(cluster, 'single'), ['only copy']);

  wipe(node);
  await ask(cluster, 0, DeleteTopics, { topicNames: ['single'] });
  await startNode(cluster, node);
  await cluster.settle();
  t.same(await read(cluster, 'orders'), ['a', 'b']);
});

t.test('the old disk of a replaced node is refused', async (t) => {
  const cluster = await withData();
  const node = cluster.nodes[1];
  node.kill();
  const { disk, directoryId } = node;
  await startNode(cluster, wipe(node));
  await cluster.settle();
  node.kill();
  t.match(await refusalOf(cluster, Object.assign(node, { disk, directoryId })), {
    message: /Node 1 has been replaced/,
  });
});

/** A process on another machine, not yet started, with a copy of the directory of `original`. */
function twinOf(cluster, original) {
  const { id, shardCount, seeds, directoryId, generation, disk } = original;
  const twin = new SimulatedNode(cluster, { id, shardCount, seeds });
  return Object.assign(twin, { host: 'twin', directoryId, generation, disk: disk.fork(1) });
}

t.test("a copy whose view is slow to load does not take a running node's record", async (t) => {
  const cluster = await withData({ shards: [1, 1, 1] });
  const { view } = cluster.nodes[0].broker;
  const hosts = new Set();
  view.onChange(() => hosts.add(view.nodes.get(2).host));
  const twin = twinOf(cluster, cluster.nodes[2]);
  // The view waits for a journal write.
  twin.disk.intercept = (_, path) => (path.startsWith('journal') ? sleep(cluster.clock, 500) : null);
  t.match(await refusalOf(cluster, twin), { message: /is a copy of its own/ });
  await cluster.advance(2000);
  t.notOk(hosts.has('twin'));
});

t.test('a node that was stalled while its copy ran takes its record back', async (t) => {
  const cluster = await withData({ shards: [1, 1, 1] });
  const original = cluster.nodes[2];
  const recordedHost = () => cluster.nodes[0].broker.view.nodes.get(2).host;
  const twin = twinOf(cluster, original);
  original.clock.pause();
  twin.start();
  await cluster.until(() => recordedHost() === 'twin');
  twin.kill();
  original.clock.resume();
  await cluster.advance(10_000);
  t.equal(recordedHost(), original.host);
});

t.test('a directory that has lost a part is refused', async (t) => {
  const cluster = await withData();
  for (const [id, path, message] of [
    [1, 'journal', /lost its journal/],
    [2, 'membership', /lost its membership file/],
  ]) {
    const node = cluster.nodes[id];
    node.kill();
    await cluster.run(node.disk.withClock(cluster.clock).remove(path));
    t.match(await refusalOf(cluster, node), { name: 'OperatorError', message });
  }
});

t.test('a node that was decommissioned while down is told so, and can join afresh', async (t) => {
  const cluster = await withData({ shards: [1, 1, 1, 1] });
  const node = cluster.nodes[1];
  node.kill();
  await ask(cluster, 0, UnregisterBroker, { brokerId: 1 });
  await cluster.until(() => cluster.view?.nodes.size === 3);
  t.match(await refusalOf(cluster, node), { message: /Node 1 has been decommissioned/ });
  await startNode(cluster, wipe(node));
  await untilBalanced(cluster);
  t.same(await read(cluster, 'orders'), ['a', 'b']);
});

t.test('the controller has an odd number of voters, up to five', async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1] });
  const counts = [];
  while (cluster.nodes.length < 6) {
    await startNode(cluster, cluster.addNode());
    await untilBalanced(cluster);
    counts.push(voters(cluster).length);
  }
  t.same(counts, [1, 3, 3, 5, 5]);
  t.equal(cluster.leaderOf(CONTROLLER_GROUP).raft.membership.learners.length, 1);
});

t.test('a second node that is abandoned can be decommissioned by the first', async (t) => {
  const cluster = await withData({ shards: [1] });
  const second = await startNode(cluster, cluster.addNode());
  await untilBalanced(cluster);
  second.kill();
  await ask(cluster, 0, UnregisterBroker, { brokerId: 1 });
  await cluster.until(() => cluster.view.nodes.size === 1);
  t.same(await read(cluster, 'orders'), ['a', 'b']);
});

t.test('the format rises only when every node reads it, and then keeps older programs out', async (t) => {
  const cluster = await SimulatedCluster.start();
  const formats = [];
  for (const node of cluster.nodes) {
    await cluster.run(node.stop());
    await startNode(cluster, Object.assign(node, { formatVersion: 2 }));
    await cluster.advance(2000);
    formats.push(cluster.nodes.map(({ broker }) => broker.view.formatVersion));
  }
  t.same(formats, [
    [1, 1, 1],
    [1, 1, 1],
    [2, 2, 2],
  ]);

  const message = /writes format 2, and this Millrace reads only up to 1/;
  t.match(await refusalOf(cluster, cluster.addNode()), { message }, 'a newcomer');
  cluster.nodes[0].kill();
  t.match(await refusalOf(cluster, Object.assign(cluster.nodes[0], { formatVersion: 1 })), { message }, 'a downgrade');
});

t.test('a wiped first node with a slow disk still listens for its cluster before it founds one', async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1] });
  for (let count = 0; count < 2; count++) await startNode(cluster, cluster.addNode());
  await untilBalanced(cluster);
  const [first] = cluster.nodes;
  first.kill();
  await cluster.advance(1000);
  first.wipe();
  first.seeds = [rpcAddressOf(0)];
  const { open } = Store;
  t.capture(Store, 'open', (options) => sleep(options.clock, 700).then(() => open(options)));
  await startNode(cluster, first);
  t.equal(clusterIds(cluster).size, 1);
});
