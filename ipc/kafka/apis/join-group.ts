import { bytes, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, flag, list, maybeInt32, text, throttleTimeMs } from '../fields.js';

const groupInstanceId = string.nullable().since(5);

export const JoinGroup = api({
  name: 'JoinGroup',
  key: 11,
  versions: [0, 9],
  flexibleSince: 6,
  request: struct({
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: maybeInt32.since(1),
    memberId: text,
    groupInstanceId,
    protocolType: string,
    protocols: list({ name: string, metadata: bytes }),
    reason: string.nullable().since(8),
  }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(2),
    errorCode,
    generationId: maybeInt32,
    protocolType: string.nullable().since(7),
    protocolName: string.nullable(7),
    leader: text,
    skipAssignment: flag.since(9),
    memberId: text,
    members: list({ memberId: string, groupInstanceId, metadata: bytes }),
  }),
});
