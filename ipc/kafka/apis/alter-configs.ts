import { string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { configOutcomes, configResource, flag, list, throttleTimeMs } from '../fields.js';

export const AlterConfigs = api({
  name: 'AlterConfigs',
  key: 33,
  versions: [0, 2],
  flexibleSince: 2,
  request: struct({
    resources: list({ ...configResource, configs: list({ name: string, value: string.nullable() }) }),
    validateOnly: flag,
  }),
  response: struct({ throttleTimeMs, responses: configOutcomes }),
});
