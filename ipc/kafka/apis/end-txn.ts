import { bool, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, maybeInt16, maybeInt64, producerIdentity, throttleTimeMs } from '../fields.js';

export const EndTxn = api({
  name: 'EndTxn',
  key: 26,
  versions: [0, 5],
  flexibleSince: 3,
  request: struct({ ...producerIdentity, committed: bool }),
  response: struct({ throttleTimeMs, errorCode, producerId: maybeInt64.since(5), producerEpoch: maybeInt16.since(5) }),
});
