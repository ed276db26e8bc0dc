import { bool, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, int32s, list, throttleTimeMs, timeoutMs } from '../fields.js';

const allowReplicationFactorChange = bool.or(true).since(1);

export const AlterPartitionReassignments = api({
  name: 'AlterPartitionReassignments',
  key: 45,
  versions: [0, 1],
  flexibleSince: 0,
  request: struct({
    timeoutMs,
    allowReplicationFactorChange,
    topics: list({ name: string, partitions: list({ partitionIndex: int32, replicas: int32s.nullable() }) }),
  }),
  response: struct({
    throttleTimeMs,
    allowReplicationFactorChange,
    errorCode,
    errorMessage,
    responses: list({ name: string, partitions: list({ partitionIndex: int32, errorCode, errorMessage }) }),
  }),
});
