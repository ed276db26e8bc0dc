import { string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, text, throttleTimeMs } from '../fields.js';

const member = { memberId: text, groupInstanceId: string.nullable() };

export const LeaveGroup = api({
  name: 'LeaveGroup',
  key: 13,
  versions: [0, 5],
  flexibleSince: 4,
  request: struct({
    groupId: string,
    memberId: string.until(2),
    members: list({ ...member, reason: string.nullable().since(5) }).since(3),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(1),
    errorCode,
    members: list({ ...member, errorCode }).since(3),
  }),
});
