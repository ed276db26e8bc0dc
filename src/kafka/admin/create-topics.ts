import { Refusal } from '../../../ipc/cluster/operation.js';
import { toOverrides } from '../../../ipc/cluster/view.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import { CreateTopics } from '../../../ipc/kafka/apis/create-topics.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CreateTopic } from '../../../shards/messages/controller.js';
import { CLUSTER } from '../../security/access.js';
import { handler } from '../handler.js';
import { newTopicId } from './auto-create.js';
import { awaitFirstLeaders, boundedTimeoutMs, NAMED_TWICE, operate, repeated, TOPIC_FORBIDDEN } from './operate.js';
import { reportTopicSettings } from './settings-report.js';

type Asked = RequestOf<typeof CreateTopics>['topics'][number];

const MISNUMBERED = new Refusal(
  ErrorCode.invalidReplicaAssignment,
  'Assigned partitions must be numbered from 0, without gaps or repeats.',
);

export const createTopics = handler(CreateTopics, async ({ topics, timeoutMs, validateOnly }, context) => {
  const { access, view, version } = context;
  const twice = repeated(topics.map(({ name }) => name));
  const mayCreateAny = access.allows('create', 'cluster', CLUSTER);
  const distinct = new Map(
    topics.map((topic): [string, Asked & { id: string }] => [topic.name, { ...topic, id: newTopicId() }]),
  );

  const results = await operate(
    context,
    CreateTopic,
    [...distinct.values()],
    ({ id, name, numPartitions, replicationFactor, assignments, configs }) => {
      if (twice.has(name)) return NAMED_TWICE;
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
