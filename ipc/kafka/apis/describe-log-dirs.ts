import { int32, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, flag, int32s, list, maybeInt64, throttleTimeMs } from '../fields.js';

const partitions = list({ partitionIndex: int32, partitionSize: int64, offsetLag: int64.or(0), isFutureKey: flag });

export const DescribeLogDirs = api({
  name: 'DescribeLogDirs',
  key: 35,
  versions: [0, 5],
  flexibleSince: 2,
  request: struct({ topics: list({ topic: string, partitions: int32s }).nullable() }),
  response: struct({
    throttleTimeMs,
    errorCode: errorCode.since(3),
    results: list({
      errorCode,
      logDir: string,
      topics: list({ name: string, partitions }),
      totalBytes: maybeInt64.since(4),
      usableBytes: maybeInt64.since(4),
      isCordoned: flag.since(5),
    }),
  }),
});
