import { int32, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, throttleTimeMs } from '../fields.js';

export const UnregisterBroker = api({
  name: 'UnregisterBroker',
  key: 64,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({ brokerId: int32 }),
  response: struct({ throttleTimeMs, errorCode, errorMessage }),
});
