import { call } from '../../ipc/calls/declare.js';
import { array, int16, int32, int64, string, struct } from '../../ipc/codec/schema.js';

/** Raises a partition's log start. An `offset` of -1 means its end. */
export const RaiseLogStart = call(
  'RaiseLogStart',
  struct({ group: int32, offset: int64, timeoutMs: int32 }),
  struct({ errorCode: int16, lowWatermark: int64 }),
);

export const DescribeDisk = call(
  'DescribeDisk',
  struct({}),
  struct({
    directory: string,
    totalBytes: int64,
    usableBytes: int64,
    logs: array(struct({ group: int32, sizeBytes: int64 })),
  }),
);
