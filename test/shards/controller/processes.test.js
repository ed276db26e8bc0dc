// One cluster of real processes, through its life: it grows, turns strangers away, rebuilds a node, and loses one.
import { cpSync, rmSync } from 'node:fs';
import t from 'tap';
import { ManageCluster } from '#ipc/kafka/apis/manage-cluster.js';
import { UnregisterBroker } from '#ipc/kafka/apis/unregister-broker.js';
import { BrokerProcess } from '../../support/broker.js';
import { check, clientOf, createTopic, deleteTopic, produceValues, readValues } from '../../support/client.js';
import { freePorts } from '../../support/cluster.js';
import { until } from '../../support/process.js';

t.setTimeout(180_000);

const firstPort = await freePorts(8);
const rpcAddress = (nodeId) => `127.0.0.1:${firstPort + 2 * nodeId + 1}`;

function processOf(flags) {
  const broker = new BrokerProcess({ set: { 'offsets.topic.num.partitions': 2 }, ...flags });
  t.teardown(() => broker.close());
  return broker;
}

const nodes = [0, 1, 2, 3].map((nodeId) =>
  processOf({
    nodeId,
    port: firstPort + 2 * nodeId,
    rpcPort: firstPort + 2 * nodeId + 1,
    seeds: nodeId === 0 ? undefined : rpcAddress(0),
  }),
);
await nodes[0].start();
const client = clientOf(t, nodes.map(({ flags }) => `127.0.0.1:${flags.port}`).join());
const status = () => client.call(ManageCluster, {});

async function untilSettled(ids) {
  await until(async () => {
    const { nodes: listed, movingPartitions } = await status();
    return (
      movingPartitions === 0 &&
      listed
        .filter(({ state, alive }) => alive && state === 'active')
        .map(({ id }) => id)
        .join() === ids.join() &&
      listed.length === ids.length
    );
  });
}

/** The process must end by itself, with one line of error output. It may have been ready for a moment. */
async function expectRefusal(t, broker, message, flags) {
  const started = broker.start(flags).catch((error) => error);
  const { code } = await broker.exited;
  await started;
  t.equal(code, 1);
  t.match(broker.stderr, message);
  t.equal(broker.stderr.trim().split('\n').length, 1);
}

const readAll = (topic, count) =>
  Promise.all(Array.from({ length: count }, (_, partition) => readValues(client, topic, partition)));

async function fill(topic, partitions, replicas) {
  await createTopic(client, topic, { partitions, replicas });
  for (let partition = 0; partition < partitions; partition++)
    await produceValues(client, topic, partition, [`${partition}`]);
}

t.test('a single node grows into a cluster with its data', async (t) => {
  await fill('early', 3, 1);
  await Promise.all([nodes[1].start(), nodes[2].start()]);
  await untilSettled([0, 1, 2]);
  t.match((await status()).nodes, Array(3).fill({ voter: true, replicas: 1 }));
  t.same(await readAll('early', 3), [['0'], ['1'], ['2']]);
});

t.test('a second node with a running id is refused', (t) =>
  expectRefusal(
    t,
    processOf({ nodeId: 1, seeds: rpcAddress(0) }),
    /Node 1 at 127\.0\.0\.1:\d+ is running, so its id is taken/,
  ),
);

t.test("a copy of a running node's directory is refused", async (t) => {
  const copy = processOf({ nodeId: 2, seeds: rpcAddress(0) });
  await nodes[2].stop();
  cpSync(nodes[2].dataDir, copy.dataDir, { recursive: true });
  await nodes[2].start();
  await expectRefusal(t, copy, /this data directory is a copy of its own/);
});

t.test("another cluster's data is refused, and stays as it was", async (t) => {
  const stranger = await processOf({ nodeId: 7 }).start();
  const own = clientOf(t, stranger.bootstrap);
  await createTopic(own, 'theirs');
  await produceValues(own, 'theirs', 0, ['kept']);
  await stranger.stop();
  await expectRefusal(t, stranger, /belongs to cluster \S+, but the seed at \S+ belongs to cluster/, {
    seeds: rpcAddress(0),
  });
  await stranger.start({ seeds: undefined });
  t.same(await readValues(own, 'theirs', 0), ['kept']);
  await stranger.stop();
});

t.test('a decommissioned node hands its data to a new one, and stops', async (t) => {
  await fill('orders', 2, 3);
  await nodes[3].start();
  check(await client.call(UnregisterBroker, { brokerId: 1 }));
  await nodes[1].exited;
  t.match(nodes[1].stderr, /Node 1 has been decommissioned/);
  await untilSettled([0, 2, 3]);
  t.same(await readAll('early', 3), [['0'], ['1'], ['2']]);
  await deleteTopic(client, 'early');
});

t.test('the wiped first node does not stay a cluster of its own, and is rebuilt once it names a seed', async (t) => {
  const [node] = nodes;
  const { clusterId } = await status();
  const wipe = () => rmSync(node.dataDir, { recursive: true });
  await node.kill();
  wipe();
  await expectRefusal(t, node, /A running cluster has its node 0 at this address/);
  await expectRefusal(t, node, /must not found another/);
  wipe();
  await node.start({ seeds: rpcAddress(2) });
  await until(async () =>
    (await client.metadata(['orders'])).topics[0].partitions.every(({ isrNodes }) => isrNodes.length === 3),
  );
  t.equal((await status()).clusterId, clusterId);
  t.same(await readAll('orders', 2), [['0'], ['1']]);
});

t.test('nodes whose RPC addresses have all changed find each other through new seeds', async (t) => {
  const remaining = [nodes[0], nodes[2], nodes[3]];
  await Promise.all(remaining.map((node) => node.kill()));
  const first = await freePorts(remaining.length);
  const seeds = remaining.map((_, index) => `127.0.0.1:${first + index}`).join();
  await Promise.all(remaining.map((node, index) => node.start({ rpcPort: first + index, seeds })));
  await fill('later', 1, 3);
  t.same(await readAll('orders', 2), [['0'], ['1']]);
});
