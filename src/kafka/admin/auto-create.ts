/** Topics that are made because a client needs them. */
import { randomBytes } from 'node:crypto';
import type { InternalTopic } from '../../../ipc/cluster/internal-topics.js';
import { CreateTopic } from '../../../shards/messages/controller.js';
import type { Broker } from '../broker.js';
import { awaitFirstLeaders, operate } from './operate.js';

/** Clients ask again, so none is kept waiting for long. */
const TIMEOUT_MS = 3000;

/** Like Kafka's, it never begins with "-", which command lines would take for a flag. */
export function newTopicId(): string {
  const id = randomBytes(16).toString('base64url');
  return id.startsWith('-') ? newTopicId() : id;
}

/** Creates topics with the default shape, and returns the error code of each. */
export async function autoCreate(broker: Broker, names: readonly string[]): Promise<Map<string, number>> {
  const results = await operate(broker, CreateTopic, names, (name) => ({ id: newTopicId(), name }), {
    timeoutMs: TIMEOUT_MS,
  });
  return new Map(results.map(([name, { errorCode }]) => [name, errorCode]));
}

/** Afterwards the topic is in the view and its partitions have had leaders, unless the cluster is in trouble. */
export async function ensureInternalTopic(broker: Broker, name: InternalTopic): Promise<void> {
  if (broker.view.topic(name) === undefined) await autoCreate(broker, [name]);
  await awaitFirstLeaders(broker, [name], TIMEOUT_MS);
}
