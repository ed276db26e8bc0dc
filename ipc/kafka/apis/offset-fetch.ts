import { int32, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, flag, int32s, list, maybeInt32, maybeInt64, text, throttleTimeMs } from '../fields.js';

const topicNameOrId = { name: string.until(9), topicId: uuid.since(10) };

const partitions = list({
  partitionIndex: int32,
  committedOffset: maybeInt64,
  committedLeaderEpoch: maybeInt32.since(5),
  // Some clients fail on null here.
  metadata: text.nullable().or(''),
  errorCode,
});

export const OffsetFetch = api({
  name: 'OffsetFetch',
  key: 9,
  versions: [1, 10],
  flexibleSince: 6,
  // One group up to version 7, then several. Null topics ask for all of a group's offsets.
  request: struct({
    groupId: string.until(7),
    topics: list({ name: string, partitionIndexes: int32s }).nullable(2).until(7),
    groups: list({
      groupId: string,
      memberId: string.nullable().since(9),
      memberEpoch: maybeInt32.since(9),
      topics: list({ ...topicNameOrId, partitionIndexes: int32s }).nullable(),
    }).since(8),
    requireStable: flag.since(7),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(3),
    topics: list({ name: string, partitions }).until(7),
    errorCode: errorCode.since(2).until(7),
    groups: list({ groupId: string, topics: list({ ...topicNameOrId, partitions }), errorCode }).since(8),
  }),
});
