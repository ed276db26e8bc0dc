/** What the gateway asks of partitions. Each is named by its Raft group. */
import { call, notice } from '../../ipc/calls/declare.js';
import { array, bool, int16, int32, int64, records, string, struct, uint32 } from '../../ipc/codec/schema.js';

export const appendRequest = struct({
  transactionalId: string.nullable(),
  /** From Produce 12 on, a write adds its partition to the transaction. */
  addsPartition: bool,
  timeoutMs: int32,
  batches: array(struct({ group: int32, records })),
});

export const appendResult = struct({
  errorCode: int16,
  baseOffset: int64,
  logAppendTimeMs: int64,
  logStartOffset: int64,
  errorMessage: string.nullable(),
  /** The record at fault, or -1. */
  recordIndex: int32,
});

export const AppendBatches = call('partitions.append', appendRequest, array(appendResult));

export const readRequest = struct({
  /** Chosen by the gateway. It names the read while it waits, and its pinned pages afterwards. */
  id: int32,
  maxWaitMs: int32,
  minBytes: int32,
  maxBytes: int32,
  committedOnly: bool,
  rack: string,
  /** Asks for `isWatched` on the partitions that have been read to their end. */
  watchesIdle: bool,
  partitions: array(struct({ group: int32, fetchOffset: int64, partitionMaxBytes: int32, currentLeaderEpoch: int32 })),
});

export const readResult = struct({
  errorCode: int16,
  highWatermark: int64,
  lastStableOffset: int64,
  logStartOffset: int64,
  preferredReadReplica: int32,
  /** This result holds until the next `PartitionStirred` of its group. */
  isWatched: bool,
  aborted: array(struct({ producerId: int64, firstOffset: int64 })),
  /** What counts towards `minBytes`. */
  countedBytes: uint32,
  /** The batches are here, or else in the shard's arena at these pairs of address and length. */
  inline: records,
  ranges: array(uint32),
});

/** If any result has ranges, their pages stay pinned until `ReleasePages`. */
export const ReadBatches = call('partitions.read', readRequest, array(readResult));
/** Makes a read answer now with what it has. */
export const HurryRead = notice('partitions.hurry', int32);
export const PartitionStirred = notice('partitions.stirred', int32);
export const ReleasePages = notice('partitions.release', int32);

/** The timestamps that ListOffsets gives a special meaning. */
export const OffsetQuery = {
  latest: -1,
  earliest: -2,
  maxTimestamp: -3,
  earliestLocal: -4,
  latestTiered: -5,
  earliestPendingUpload: -6,
} as const;

export const FindOffset = call(
  'partitions.find offset',
  struct({ group: int32, currentLeaderEpoch: int32, timestamp: int64, committedOnly: bool }),
  struct({ errorCode: int16.or(0), offset: int64.or(-1), timestamp: int64.or(-1), leaderEpoch: int32.or(-1) }),
);

export const FindEpochEnd = call(
  'partitions.find epoch end',
  struct({ group: int32, currentLeaderEpoch: int32, leaderEpoch: int32 }),
  struct({ errorCode: int16.or(0), leaderEpoch: int32.or(-1), endOffset: int64.or(-1) }),
);

const activeProducer = struct({
  producerId: int64,
  producerEpoch: int32,
  lastSequence: int32,
  lastTimestamp: int64,
  coordinatorEpoch: int32,
  currentTxnStartOffset: int64,
});

export const ListProducers = call(
  'partitions.list producers',
  int32,
  struct({ errorCode: int16.or(0), activeProducers: array(activeProducer).or([]) }),
);

export const markerRequest = struct({
  group: int32,
  producerId: int64,
  producerEpoch: int16,
  serial: int32,
  commit: bool,
});

/** From a transaction coordinator, which repeats it until the answer is no error. */
export const WriteMarker = call('partitions.write marker', markerRequest, struct({ errorCode: int16 }));
