import { int8, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { aclEntry, errorCode, errorMessage, list, patternType, throttleTimeMs } from '../fields.js';

export const CreateAcls = api({
  name: 'CreateAcls',
  key: 30,
  versions: [0, 3],
  flexibleSince: 2,
  request: struct({
    creations: list({ resourceType: int8, resourceName: string, resourcePatternType: patternType, ...aclEntry }),
  }),
  response: struct({ throttleTimeMs, results: list({ errorCode, errorMessage }) }),
});
