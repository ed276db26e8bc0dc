import { int8, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, list, throttleTimeMs } from '../fields.js';

export const DescribeUserScramCredentials = api({
  name: 'DescribeUserScramCredentials',
  key: 50,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({ users: list({ name: string }).nullable() }),
  response: struct({
    throttleTimeMs,
    errorCode,
    errorMessage,
    results: list({
      user: string,
      errorCode,
      errorMessage,
      credentialInfos: list({ mechanism: int8, iterations: int32 }),
    }),
  }),
});
