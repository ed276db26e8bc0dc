import { array, int8, int32, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, maybeInt32, maybeInt64, throttleTimeMs, timeoutMs } from '../fields.js';

export const ListOffsets = api({
  name: 'ListOffsets',
  key: 2,
  versions: [0, 11],
  flexibleSince: 6,
  request: struct({
    replicaId: maybeInt32,
    isolationLevel: int8.since(2),
    topics: list({
      name: string,
      partitions: list({
        partitionIndex: int32,
        currentLeaderEpoch: maybeInt32.since(4),
        timestamp: int64,
        maxNumOffsets: int32.or(1).until(0),
      }),
    }),
    timeoutMs: timeoutMs.since(10),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(2),
    topics: list({
      name: string,
      partitions: list({
        partitionIndex: int32,
        errorCode,
        oldStyleOffsets: array(int64).until(0),
        timestamp: maybeInt64.since(1),
        offset: maybeInt64.since(1),
        leaderEpoch: maybeInt32.since(4),
      }),
    }),
  }),
});
