import { int32, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, int32s, list, maybeInt32, maybeInt64, throttleTimeMs } from '../fields.js';

const activeProducers = list({
  producerId: int64,
  producerEpoch: int32,
  lastSequence: maybeInt32,
  lastTimestamp: maybeInt64,
  coordinatorEpoch: int32,
  currentTxnStartOffset: maybeInt64,
});

export const DescribeProducers = api({
  name: 'DescribeProducers',
  key: 61,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({ topics: list({ name: string, partitionIndexes: int32s }) }),
  response: struct({
    throttleTimeMs,
    topics: list({
      name: string,
      partitions: list({ partitionIndex: int32, errorCode, errorMessage, activeProducers }),
    }),
  }),
});
