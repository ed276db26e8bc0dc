import { EMPTY } from '../../codec/bytes.js';
import { bytes, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, throttleTimeMs } from '../fields.js';

const protocol = { protocolType: string.nullable().since(5), protocolName: string.nullable().since(5) };

export const SyncGroup = api({
  name: 'SyncGroup',
  key: 14,
  versions: [0, 5],
  flexibleSince: 4,
  request: struct({
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.nullable().since(3),
    ...protocol,
    assignments: list({ memberId: string, assignment: bytes }),
  }),
  response: struct({ throttleTimeMs: throttleTimeMs.since(1), errorCode, ...protocol, assignment: bytes.or(EMPTY) }),
});
