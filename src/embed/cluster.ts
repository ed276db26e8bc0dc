import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type * as Api from './api.js';
import { EmbeddedBroker } from './broker.js';

const DEFAULT_NODES = 3;
const MAX_NODES = 15;
/** Below the ports that systems give to outgoing connections, which could take one while its node is stopped. */
const FIRST_PORT = 10_000;
const LAST_PORT = 32_000;
const ATTEMPTS = 100;

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}

/** Founders must know each other's RPC ports before any of them listens. */
async function findFreeRange(length: number): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const first = randomInt(FIRST_PORT, LAST_PORT - length);
    if ((await Promise.all(Array.from({ length }, (_, at) => isFree(first + at)))).every(Boolean)) return first;
  }
  throw new Error(`Found no ${length} free ports in a row between ${FIRST_PORT} and ${LAST_PORT}.`);
}

export const startCluster: typeof Api.startCluster = async ({
  nodes: count = DEFAULT_NODES,
  topics = [],
  ...options
} = {}) => {
  if (!Number.isInteger(count) || count < 1 || count > MAX_NODES) {
    throw new RangeError(`The option nodes must be a whole number from 1 to ${MAX_NODES}.`);
  }
  const { dataDir, shards = 1 } = options;
  const firstPort = await findFreeRange(count * shards);
  const rpcPorts = Array.from({ length: count }, (_, nodeId) => firstPort + nodeId * shards);
  const seeds = rpcPorts.map((port) => `127.0.0.1:${port}`).join();
  const nodes = rpcPorts.map(
    (rpcPort, nodeId) =>
      new EmbeddedBroker({
        ...options,
        shards,
        nodeId,
        rpcPort,
        seeds,
        dataDir: dataDir && join(dataDir, `node-${nodeId}`),
      }),
  );
  const close = async (): Promise<void> => void (await Promise.all(nodes.map((node) => node.close())));

  try {
    await Promise.all(nodes.map((node) => node.restart()));
    await Promise.all(nodes.map((node) => node.awaitNodes(count)));
    // The first creates them, and the others wait until they see them.
    for (const node of nodes) await node.createTopics(topics);
  } catch (error) {
    await close();
    throw error;
  }
  const brokers = nodes.map(({ bootstrap }) => bootstrap);
  return { bootstrap: brokers.join(), brokers, nodes, close };
};
