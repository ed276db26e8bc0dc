import { int16, int32, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, int32s, list, strings, text, throttleTimeMs } from '../fields.js';

export const DescribeTransactions = api({
  name: 'DescribeTransactions',
  key: 65,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({ transactionalIds: strings }),
  response: struct({
    throttleTimeMs,
    transactionStates: list({
      errorCode,
      transactionalId: string,
      transactionState: text,
      transactionTimeoutMs: int32.or(0),
      transactionStartTimeMs: int64.or(0),
      producerId: int64.or(0),
      producerEpoch: int16.or(0),
      topics: list({ topic: string, partitions: int32s }),
    }),
  }),
});
