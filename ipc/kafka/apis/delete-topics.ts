import { string, struct, uuid, ZERO_UUID } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, list, strings, throttleTimeMs, timeoutMs } from '../fields.js';

export const DeleteTopics = api({
  name: 'DeleteTopics',
  key: 20,
  versions: [0, 6],
  flexibleSince: 4,
  request: struct({
    topics: list({ name: string.nullable(), topicId: uuid.or(ZERO_UUID) }).since(6),
    topicNames: strings.until(5),
    timeoutMs,
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(1),
    responses: list({
      name: string.nullable(6),
      topicId: uuid.since(6),
      errorCode,
      errorMessage: errorMessage.since(5),
    }),
  }),
});
