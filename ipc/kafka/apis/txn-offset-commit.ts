import { int16, int32, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { list, maybeInt32, text, throttleTimeMs, topicErrors } from '../fields.js';

const partitions = list({
  partitionIndex: int32,
  committedOffset: int64,
  committedLeaderEpoch: maybeInt32.since(2),
  committedMetadata: text.nullable().or(''),
});

export const TxnOffsetCommit = api({
  name: 'TxnOffsetCommit',
  key: 28,
  versions: [0, 5],
  flexibleSince: 3,
  request: struct({
    transactionalId: string,
    groupId: string,
    producerId: int64,
    producerEpoch: int16,
    generationId: maybeInt32.since(3),
    memberId: string.since(3),
    groupInstanceId: string.nullable().since(3),
    topics: list({ name: string, partitions }),
  }),
  response: struct({ throttleTimeMs, topics: topicErrors }),
});
