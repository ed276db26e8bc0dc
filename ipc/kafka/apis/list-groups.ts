import { string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, strings, throttleTimeMs } from '../fields.js';

export const ListGroups = api({
  name: 'ListGroups',
  key: 16,
  versions: [0, 5],
  flexibleSince: 3,
  request: struct({ statesFilter: strings.since(4), typesFilter: strings.since(5) }),
  response: struct({
    throttleTimeMs: throttleTimeMs.since(1),
    errorCode,
    groups: list({ groupId: string, protocolType: string, groupState: string.since(4), groupType: string.since(5) }),
  }),
});
