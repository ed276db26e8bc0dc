import { array, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, list, maybeInt64, strings, throttleTimeMs } from '../fields.js';

export const ListTransactions = api({
  name: 'ListTransactions',
  key: 66,
  versions: [0, 2],
  flexibleSince: 0,
  request: struct({
    stateFilters: strings,
    producerIdFilters: array(int64).or([]),
    durationFilter: maybeInt64.since(1),
    transactionalIdPattern: string.nullable().since(2),
  }),
  response: struct({
    throttleTimeMs,
    errorCode,
    unknownStateFilters: strings,
    transactionStates: list({ transactionalId: string, producerId: int64, transactionState: string }),
  }),
});
