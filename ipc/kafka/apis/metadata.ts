import { bool, int32, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import { authorizedOperations, errorCode, flag, int32s, list, maybeInt32, throttleTimeMs } from '../fields.js';

const partitions = list({
  errorCode,
  partitionIndex: int32,
  leaderId: int32,
  leaderEpoch: maybeInt32.since(7),
  replicaNodes: int32s,
  isrNodes: int32s,
  offlineReplicas: int32s.since(5),
});

export const Metadata = api({
  name: 'Metadata',
  key: 3,
  versions: [0, 13],
  flexibleSince: 9,
  request: struct({
    /** Null asks for every topic. So does an empty list in version 0. */
    topics: list({ topicId: uuid.since(10), name: string.nullable(10) }).nullable(1),
    allowAutoTopicCreation: bool.or(true).since(4),
    includeClusterAuthorizedOperations: flag.since(8).until(10),
    includeTopicAuthorizedOperations: flag.since(8),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(3),
    brokers: list({ nodeId: int32, host: string, port: int32, rack: string.nullable().since(1) }),
    clusterId: string.nullable().since(2),
    controllerId: maybeInt32.since(1),
    topics: list({
      errorCode,
      name: string.nullable(12),
      topicId: uuid.since(10),
      isInternal: flag.since(1),
      partitions,
      topicAuthorizedOperations: authorizedOperations.since(8),
    }),
    clusterAuthorizedOperations: authorizedOperations.since(8).until(10),
    errorCode: errorCode.since(13),
  }),
});
