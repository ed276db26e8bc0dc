import { float64, int8, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, flag, list, quotaEntity, throttleTimeMs } from '../fields.js';

export const DescribeClientQuotas = api({
  name: 'DescribeClientQuotas',
  key: 48,
  versions: [0, 1],
  flexibleSince: 1,
  request: struct({
    components: list({ entityType: string, matchType: int8, match: string.nullable() }),
    strict: flag,
  }),
  response: struct({
    throttleTimeMs,
    errorCode,
    errorMessage,
    entries: list({ entity: quotaEntity, values: list({ key: string, value: float64 }) })
      .nullable()
      .or([]),
  }),
});
