import { int32, string, struct, uuid, ZERO_UUID } from '../../codec/schema.js';
import { api } from '../api.js';
import { authorizedOperations, errorCode, flag, int32s, list, maybeInt32, throttleTimeMs } from '../fields.js';

const cursor = struct({ topicName: string, partitionIndex: int32 }).nullable();

const partitions = list({
  errorCode,
  partitionIndex: int32,
  leaderId: int32,
  leaderEpoch: maybeInt32,
  replicaNodes: int32s,
  isrNodes: int32s,
  eligibleLeaderReplicas: int32s.nullable(),
  lastKnownElr: int32s.nullable(),
  offlineReplicas: int32s,
});

export const DescribeTopicPartitions = api({
  name: 'DescribeTopicPartitions',
  key: 75,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({ topics: list({ name: string }), responsePartitionLimit: int32.or(2000), cursor }),
  response: struct({
    throttleTimeMs,
    topics: list({
      errorCode,
      name: string.nullable(),
      topicId: uuid.or(ZERO_UUID),
      isInternal: flag,
      partitions,
      topicAuthorizedOperations: authorizedOperations,
    }),
    nextCursor: cursor,
  }),
});
