import { Refusal } from '../../../ipc/cluster/operation.js';
import { toOverrides } from '../../../ipc/cluster/view.js';
import { CreateTopics } from '../../../ipc/kafka/apis/create-topics.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CreateTopic } from '../../../shards/messages/controller.js';
import { CLUSTER } from '../../security/access.js';
import { handler } from '../handler.js';
import { newTopicId } from './auto-create.js';
import { awaitFirstLeaders, boundedTimeoutMs, distinct, NAMED_TWICE, operate, TOPIC_FORBIDDEN } from './operate.js';
import { reportTopicSettings } from './settings-report.js';

const MISNUMBERED = new Refusal(
  ErrorCode.invalidReplicaAssignment,
  'Assigned partitions must be numbered from 0, without gaps or repeats.',
);

/** Each is answered with all its settings. Kafka takes as many partitions in a request. */
const MAX_TOPICS = 10_000;
const TOO_MANY = new Refusal(ErrorCode.policyViolation, `A request may create at most ${MAX_TOPICS} topics.`);

export const createTopics = handler(CreateTopics, async ({ topics, timeoutMs, validateOnly }, context) => {
  const { access, view, version } = context;
  if (topics.length > MAX_TOPICS) {
    const { errorCode, errorMessage } = TOO_MANY;
    return { topics: topics.map(({ name }) => ({ name, errorCode, errorMessage })) };
  }
  const mayCreateAny = access.allows('create', 'cluster', CLUSTER);
  const entries = distinct(topics, ({ name }) => name).map((topic) => ({ ...topic, id: newTopicId() }));

  const results = await operate(
    context,
    CreateTopic,
    entries,
    ({ id, name, numPartitions, replicationFactor, assignments, configs, isRepeated }) => {
      if (isRepeated) return NAMED_TWICE;
      if (!mayCreateAny && !access.allows('create', 'topic', name)) return TOPIC_FORBIDDEN;
      const ordered = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
      if (ordered.some(({ partitionIndex }, index) => partitionIndex !== index)) return MISNUMBERED;
      return {
        id,
        name,
        partitions: numPartitions,
        replicationFactor,
        assignments: ordered.map(({ brokerIds }) => brokerIds),
        settings: configs,
      };
    },
    { timeoutMs, validateOnly },
  );
  await awaitFirstLeaders(
    context,
    results.flatMap(([{ name }, { value }]) => (value === null ? [] : [name])),
    boundedTimeoutMs(timeoutMs),
  );

  return {
    topics: results.map(([{ id, name, configs }, { errorCode, errorMessage, value }]) => {
      if (value === null || version < 5) return { name, errorCode, errorMessage };
      const created = { name, topicId: validateOnly ? undefined : id };
      if (!access.allows('describeConfigs', 'topic', name))
        return { ...created, topicConfigErrorCode: ErrorCode.topicAuthorizationFailed };
      const overrides = toOverrides(configs.map((pair) => ({ name: pair.name, value: pair.value ?? '' })));
      return {
        ...created,
        numPartitions: value.partitions,
        replicationFactor: value.replicationFactor,
        configs: reportTopicSettings(view, overrides),
      };
    }),
  };
});
