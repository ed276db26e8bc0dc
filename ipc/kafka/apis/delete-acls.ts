import { int8, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { aclEntry, aclFilter, errorCode, errorMessage, list, patternType, throttleTimeMs } from '../fields.js';

const matchingAcls = list({
  errorCode,
  errorMessage,
  resourceType: int8,
  resourceName: string,
  patternType,
  ...aclEntry,
});

export const DeleteAcls = api({
  name: 'DeleteAcls',
  key: 31,
  versions: [0, 3],
  flexibleSince: 2,
  request: struct({ filters: list(aclFilter) }),
  response: struct({ throttleTimeMs, filterResults: list({ errorCode, errorMessage, matchingAcls }) }),
});
