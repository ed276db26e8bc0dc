import { int8, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { aclEntry, aclFilter, errorCode, errorMessage, list, patternType, throttleTimeMs } from '../fields.js';

export const DescribeAcls = api({
  name: 'DescribeAcls',
  key: 29,
  versions: [0, 3],
  flexibleSince: 2,
  request: struct({ ...aclFilter }),
  response: struct({
    throttleTimeMs,
    errorCode,
    errorMessage,
    resources: list({ resourceType: int8, resourceName: string, patternType, acls: list(aclEntry) }),
  }),
});
