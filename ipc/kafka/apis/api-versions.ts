import { int16, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, maybeInt64, throttleTimeMs } from '../fields.js';

export const ApiVersions = api({
  name: 'ApiVersions',
  key: 18,
  versions: [0, 4],
  flexibleSince: 3,
  request: struct({ clientSoftwareName: string.since(3), clientSoftwareVersion: string.since(3) }),
  response: struct({
    errorCode,
    apiKeys: list({ apiKey: int16, minVersion: int16, maxVersion: int16 }),
    throttleTimeMs: throttleTimeMs.since(1),
    supportedFeatures: list({ name: string, minVersion: int16, maxVersion: int16 }).since(3).tag(0),
    finalizedFeaturesEpoch: maybeInt64.since(3).tag(1),
    finalizedFeatures: list({ name: string, maxVersionLevel: int16, minVersionLevel: int16 }).since(3).tag(2),
  }),
});
