import { int32, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, int32s, list, maybeInt32, strings, text, throttleTimeMs } from '../fields.js';

const topicPartitions = list({ topicId: uuid, partitions: int32s });

export const ConsumerGroupHeartbeat = api({
  name: 'ConsumerGroupHeartbeat',
  key: 68,
  versions: [0, 1],
  flexibleSince: 0,
  // In both directions, null means that the field has not changed.
  request: struct({
    groupId: string,
    memberId: text,
    memberEpoch: int32,
    instanceId: string.nullable(),
    rackId: string.nullable(),
    rebalanceTimeoutMs: maybeInt32,
    subscribedTopicNames: strings.nullable(),
    subscribedTopicRegex: string.nullable().since(1),
    serverAssignor: string.nullable(),
    topicPartitions: topicPartitions.nullable(),
  }),
  response: struct({
    throttleTimeMs,
    errorCode,
    errorMessage,
    memberId: string.nullable(),
    memberEpoch: int32.or(0),
    heartbeatIntervalMs: int32.or(0),
    assignment: struct({ topicPartitions }).nullable(),
  }),
});
