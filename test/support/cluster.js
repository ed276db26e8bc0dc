// Runs a cluster of real `millrace start` processes.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { BrokerProcess } from './broker.js';

const PORTS_PER_NODE = 8;

async function isFree(port) {
  const server = createServer().listen(port, '127.0.0.1');
  const error = await once(server, 'listening').then(
    () => null,
    (failure) => failure,
  );
  if (error === null) await once(server.close(), 'close');
  else if (error.code !== 'EADDRINUSE') throw error;
  return error === null;
}

/** The first of `count` free ports in a row. They lie below those that the system hands out, so they stay free. */
export async function freePorts(count) {
  for (;;) {
    const first = randomInt(10_000, 32_000);
    const free = await Promise.all(Array.from({ length: count }, (_, index) => isFree(first + index)));
    if (free.every(Boolean)) return first;
  }
}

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
