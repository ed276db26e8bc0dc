import { int8, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { configOutcomes, configResource, flag, list, throttleTimeMs } from '../fields.js';

export const IncrementalAlterConfigs = api({
  name: 'IncrementalAlterConfigs',
  key: 44,
  versions: [0, 1],
  flexibleSince: 1,
  request: struct({
    resources: list({
      ...configResource,
      configs: list({ name: string, configOperation: int8.or(0), value: string.nullable() }),
    }),
    validateOnly: flag,
  }),
  response: struct({ throttleTimeMs, responses: configOutcomes }),
});
