import { int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, int32s, list, throttleTimeMs, timeoutMs } from '../fields.js';

const partitions = list({ partitionIndex: int32, replicas: int32s, addingReplicas: int32s, removingReplicas: int32s });

export const ListPartitionReassignments = api({
  name: 'ListPartitionReassignments',
  key: 46,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({ timeoutMs, topics: list({ name: string, partitionIndexes: int32s }).nullable() }),
  response: struct({ throttleTimeMs, errorCode, errorMessage, topics: list({ name: string, partitions }) }),
});
