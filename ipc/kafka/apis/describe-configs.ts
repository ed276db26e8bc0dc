import { int8, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { configResource, errorCode, errorMessage, flag, list, strings, throttleTimeMs } from '../fields.js';

const configs = list({
  name: string,
  value: string.nullable(),
  readOnly: flag,
  configSource: int8.or(-1).since(1),
  isDefault: flag.until(0),
  isSensitive: flag,
  synonyms: list({ name: string, value: string.nullable(), source: int8 }).since(1),
  configType: int8.since(3),
  documentation: string.nullable().since(3),
});

export const DescribeConfigs = api({
  name: 'DescribeConfigs',
  key: 32,
  versions: [0, 4],
  flexibleSince: 4,
  request: struct({
    resources: list({ ...configResource, configurationKeys: strings.nullable() }),
    includeSynonyms: flag.since(1),
    includeDocumentation: flag.since(3),
  }),
  response: struct({ throttleTimeMs, results: list({ errorCode, errorMessage, ...configResource, configs }) }),
});
