import { NO_NODE } from '../../ipc/cluster/changes.js';
import { untilEach } from '../../ipc/cluster/wait.js';
import { OperatorError } from '../../ipc/errors.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { quote } from '../../ipc/settings/setting.js';
import { CreateTopic } from '../../shards/messages/controller.js';
import { withoutUnit } from '../config/units.js';
import { newTopicId } from '../kafka/admin/auto-create.js';
import { operate } from '../kafka/admin/operate.js';
import type { Broker } from '../kafka/broker.js';
import type { TopicOptions } from './api.js';

const TIMEOUT_MS = 60_000;

/** Creates those that do not exist, and waits until this node knows a leader for each of their partitions. */
export async function ensureTopics(broker: Broker, given: readonly (string | TopicOptions)[]): Promise<void> {
  const { view, clock } = broker;
  const topics = given.map((topic): TopicOptions => (typeof topic === 'string' ? { name: topic } : topic));
  for (const { name, partitions = 1, replicationFactor = 1 } of topics) {
    if (
      typeof name !== 'string' ||
      ![partitions, replicationFactor].every((count) => count === (count & 0x7fff_ffff))
    ) {
      throw new OperatorError('A topic needs a name, and whole numbers as its partitions and replicationFactor.');
    }
  }
  if (topics.length === 0) return;

  const outcomes = await operate(
    broker,
    CreateTopic,
    topics,
    ({ settings = {}, ...shape }) => ({
      ...shape,
      id: newTopicId(),
      settings: Object.entries(settings).map(([name, value]) => ({ name, value: withoutUnit(name, String(value)) })),
    }),
    { timeoutMs: TIMEOUT_MS },
  );
  for (const [{ name }, { errorCode, errorMessage }] of outcomes) {
    if (errorCode === ErrorCode.none || errorCode === ErrorCode.topicAlreadyExists) continue;
    throw new OperatorError(`Cannot create the topic ${quote(name)}: ${errorMessage}`);
  }
  const groups = topics.flatMap(({ name }) => view.topic(name)?.partitions.map(({ group }) => group) ?? []);
  if (!(await untilEach(view, clock, TIMEOUT_MS, groups, (group) => view.leaderOf(group) !== NO_NODE))) {
    throw new OperatorError('Some partitions have no leader. Start a majority of the nodes.');
  }
}
