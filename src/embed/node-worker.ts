/** The entry point of the thread in which an embedded node's gateway runs. */
import assert from 'node:assert';
import { workerData } from 'node:worker_threads';
import { throwUncaught } from '../../ipc/errors.js';
import { offer } from '../../ipc/remote.js';
import type { Broker } from '../kafka/broker.js';
import { createNode } from '../node/launch.js';
import type { Endpoints, Node } from '../node/node.js';
import { when } from '../node/readiness.js';
import type { BrokerOptions, TopicOptions } from './api.js';
import { toConfig } from './options.js';
import { ensureTopics } from './topics.js';

let node: Node | undefined;

function broker(): Broker {
  assert(node?.broker !== undefined, 'the node has not started');
  return node.broker;
}

const control = {
  async start(options: BrokerOptions, isTemporary: boolean): Promise<Endpoints> {
    node = await createNode(toConfig(options, isTemporary), throwUncaught);
    return node.start();
  },
  createTopics: (topics: readonly (string | TopicOptions)[]): Promise<void> => ensureTopics(broker(), topics),
  awaitNodes(count: number): Promise<void> {
    const { view } = broker();
    return when(view, () => [...view.nodes.keys()].filter((id) => view.isAlive(id)).length >= count);
  },
  stop: async (): Promise<void> => node?.stop(),
};

export type NodeControl = typeof control;

offer(control, workerData);
