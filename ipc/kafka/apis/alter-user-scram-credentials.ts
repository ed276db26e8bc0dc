import { bytes, int8, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, list, throttleTimeMs } from '../fields.js';

export const AlterUserScramCredentials = api({
  name: 'AlterUserScramCredentials',
  key: 51,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({
    deletions: list({ name: string, mechanism: int8 }),
    upsertions: list({ name: string, mechanism: int8, iterations: int32, salt: bytes, saltedPassword: bytes }),
  }),
  response: struct({ throttleTimeMs, results: list({ user: string, errorCode, errorMessage }) }),
});
