import { string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, maybeInt16, maybeInt64, throttleTimeMs, timeoutMs } from '../fields.js';

export const InitProducerId = api({
  name: 'InitProducerId',
  key: 22,
  versions: [0, 5],
  flexibleSince: 2,
  // Version 6 is for two-phase commit, which Kafka itself does not advertise.
  request: struct({
    transactionalId: string.nullable(),
    transactionTimeoutMs: timeoutMs,
    producerId: maybeInt64.since(3),
    producerEpoch: maybeInt16.since(3),
  }),
  response: struct({ throttleTimeMs, errorCode, producerId: maybeInt64, producerEpoch: maybeInt16 }),
});
