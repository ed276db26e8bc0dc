import { int32, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, maybeInt64, throttleTimeMs, timeoutMs } from '../fields.js';

export const DeleteRecords = api({
  name: 'DeleteRecords',
  key: 21,
  versions: [0, 2],
  flexibleSince: 2,
  request: struct({
    topics: list({ name: string, partitions: list({ partitionIndex: int32, offset: int64 }) }),
    timeoutMs,
  }),
  response: struct({
    throttleTimeMs,
    topics: list({ name: string, partitions: list({ partitionIndex: int32, lowWatermark: maybeInt64, errorCode }) }),
  }),
});
