import { float64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, flag, list, quotaEntity, throttleTimeMs } from '../fields.js';

export const AlterClientQuotas = api({
  name: 'AlterClientQuotas',
  key: 49,
  versions: [0, 1],
  flexibleSince: 1,
  request: struct({
    entries: list({ entity: quotaEntity, ops: list({ key: string, value: float64.or(0), remove: flag }) }),
    validateOnly: flag,
  }),
  response: struct({ throttleTimeMs, entries: list({ errorCode, errorMessage, entity: quotaEntity }) }),
});
