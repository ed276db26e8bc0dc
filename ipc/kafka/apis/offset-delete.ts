import { int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, throttleTimeMs, topicErrors } from '../fields.js';

export const OffsetDelete = api({
  name: 'OffsetDelete',
  key: 47,
  versions: [0, 0],
  flexibleSince: Infinity,
  request: struct({ groupId: string, topics: list({ name: string, partitions: list({ partitionIndex: int32 }) }) }),
  response: struct({ errorCode, throttleTimeMs, topics: topicErrors }),
});
