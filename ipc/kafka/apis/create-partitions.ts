import { int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, flag, int32s, list, throttleTimeMs, timeoutMs } from '../fields.js';

export const CreatePartitions = api({
  name: 'CreatePartitions',
  key: 37,
  versions: [0, 3],
  flexibleSince: 2,
  request: struct({
    topics: list({ name: string, count: int32, assignments: list({ brokerIds: int32s }).nullable() }),
    timeoutMs,
    validateOnly: flag,
  }),
  response: struct({ throttleTimeMs, results: list({ name: string, errorCode, errorMessage }) }),
});
