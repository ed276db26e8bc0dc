import { int8, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, int32s, list, throttleTimeMs, timeoutMs } from '../fields.js';

export const ElectLeaders = api({
  name: 'ElectLeaders',
  key: 43,
  versions: [0, 2],
  flexibleSince: 2,
  request: struct({
    electionType: int8.since(1),
    topicPartitions: list({ topic: string, partitions: int32s }).nullable(),
    timeoutMs,
  }),
  response: struct({
    throttleTimeMs,
    errorCode: errorCode.since(1),
    replicaElectionResults: list({
      topic: string,
      partitionResult: list({ partitionId: int32, errorCode, errorMessage }),
    }),
  }),
});
