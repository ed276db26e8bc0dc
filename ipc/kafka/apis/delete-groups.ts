import { string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, strings, throttleTimeMs } from '../fields.js';

export const DeleteGroups = api({
  name: 'DeleteGroups',
  key: 42,
  versions: [0, 2],
  flexibleSince: 2,
  request: struct({ groupsNames: strings }),
  response: struct({ throttleTimeMs, results: list({ groupId: string, errorCode }) }),
});
