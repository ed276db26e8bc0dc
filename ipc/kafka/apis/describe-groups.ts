import { EMPTY } from '../../codec/bytes.js';
import { bytes, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { authorizedOperations, errorCode, errorMessage, flag, list, strings, text, throttleTimeMs } from '../fields.js';

const members = list({
  memberId: string,
  groupInstanceId: string.nullable().since(4),
  clientId: string,
  clientHost: string,
  memberMetadata: bytes.or(EMPTY),
  memberAssignment: bytes.or(EMPTY),
});

export const DescribeGroups = api({
  name: 'DescribeGroups',
  key: 15,
  versions: [0, 6],
  flexibleSince: 5,
  request: struct({ groups: strings, includeAuthorizedOperations: flag.since(3) }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(1),
    groups: list({
      errorCode,
      errorMessage: errorMessage.since(6),
      groupId: string,
      groupState: text,
      protocolType: text,
      protocolData: text,
      members,
      authorizedOperations: authorizedOperations.since(3),
    }),
  }),
});
