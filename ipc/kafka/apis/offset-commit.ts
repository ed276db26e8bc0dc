import { int32, int64, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, maybeInt32, maybeInt64, text, throttleTimeMs } from '../fields.js';

const topicNameOrId = { name: string.until(9), topicId: uuid.since(10) };

const partitions = list({
  partitionIndex: int32,
  committedOffset: int64,
  committedLeaderEpoch: maybeInt32.since(6),
  commitTimestamp: maybeInt64.since(1).until(1),
  committedMetadata: text.nullable().or(''),
});

export const OffsetCommit = api({
  name: 'OffsetCommit',
  key: 8,
  versions: [1, 10],
  flexibleSince: 8,
  request: struct({
    groupId: string,
    generationIdOrMemberEpoch: maybeInt32,
    memberId: text,
    groupInstanceId: string.nullable().since(7),
    retentionTimeMs: maybeInt64.since(2).until(4),
    topics: list({ ...topicNameOrId, partitions }),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(3),
    topics: list({ ...topicNameOrId, partitions: list({ partitionIndex: int32, errorCode }) }),
  }),
});
