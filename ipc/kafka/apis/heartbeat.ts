import { int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, throttleTimeMs } from '../fields.js';

export const Heartbeat = api({
  name: 'Heartbeat',
  key: 12,
  versions: [0, 4],
  flexibleSince: 4,
  request: struct({
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.nullable().since(3),
  }),
  response: struct({ throttleTimeMs: throttleTimeMs.since(1), errorCode }),
});
