// Runs a cluster of real `millrace start` processes.
import { freePorts } from '#src/node/ports.js';
import { BrokerProcess } from './broker.js';

const PORTS_PER_NODE = 8;

export { freePorts };

/** Ready founders, one `BrokerProcess` for each shard count, that go away with the tap test `t`. */
export async function spawnCluster(t, { shards = [1, 1, 1], ...flags } = {}) {
  const first = await freePorts(shards.length * PORTS_PER_NODE);
  const portOf = (nodeId) => first + nodeId * PORTS_PER_NODE;
  const seeds = shards.map((_, nodeId) => `127.0.0.1:${portOf(nodeId) + 1}`).join();
  const brokers = shards.map((count, nodeId) => {
    return new BrokerProcess({
      nodeId,
      shards: count,
      seeds,
      port: portOf(nodeId),
      rpcPort: portOf(nodeId) + 1,
      ...flags,
    });
  });
  t.teardown(() => Promise.all(brokers.map((broker) => broker.close())));
  return Promise.all(brokers.map((broker) => broker.start()));
}
