import { int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, maybeInt32, maybeInt64, throttleTimeMs } from '../fields.js';

export const OffsetForLeaderEpoch = api({
  name: 'OffsetForLeaderEpoch',
  key: 23,
  versions: [0, 4],
  flexibleSince: 4,
  request: struct({
    replicaId: int32.or(-2).since(3),
    topics: list({
      topic: string,
      partitions: list({ partition: int32, currentLeaderEpoch: maybeInt32.since(2), leaderEpoch: int32 }),
    }),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(2),
    topics: list({
      topic: string,
      partitions: list({ errorCode, partition: int32, leaderEpoch: maybeInt32.since(1), endOffset: maybeInt64 }),
    }),
  }),
});
