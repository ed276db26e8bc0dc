import { join } from 'node:path';
import { freePorts } from '../node/ports.js';
import type * as Api from './api.js';
import { EmbeddedBroker } from './broker.js';

const DEFAULT_NODES = 3;
const MAX_NODES = 15;

export const startCluster: typeof Api.startCluster = async ({
  nodes: count = DEFAULT_NODES,
  topics = [],
  ...options
} = {}) => {
  if (!Number.isInteger(count) || count < 1 || count > MAX_NODES) {
    throw new RangeError(`The option nodes must be a whole number from 1 to ${MAX_NODES}.`);
  }
  const { dataDir, shards = 1 } = options;
  const firstPort = await freePorts(count * shards);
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
