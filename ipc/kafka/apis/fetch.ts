import { EMPTY } from '../../codec/bytes.js';
import { int8, int32, int64, records, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import {
  currentLeader,
  errorCode,
  int32s,
  list,
  maybeInt32,
  maybeInt64,
  nodeEndpoints,
  throttleTimeMs,
} from '../fields.js';

const topicNameOrId = { topic: string.until(12), topicId: uuid.since(13) };

const wanted = list({
  partition: int32,
  currentLeaderEpoch: maybeInt32.since(9),
  fetchOffset: int64,
  lastFetchedEpoch: maybeInt32.since(12),
  logStartOffset: maybeInt64.since(5),
  partitionMaxBytes: int32.or(1 << 20),
});

const fetched = list({
  partitionIndex: int32,
  errorCode,
  highWatermark: maybeInt64,
  lastStableOffset: maybeInt64,
  logStartOffset: maybeInt64.since(5),
  divergingEpoch: struct({ epoch: maybeInt32, endOffset: maybeInt64 }).since(12).tag(0),
  currentLeader: currentLeader.since(12).tag(1),
  abortedTransactions: list({ producerId: int64, firstOffset: int64 }).nullable().or([]),
  preferredReadReplica: maybeInt32.since(11),
  // Some clients fail on null records, even beside an error.
  records: records.nullable().or(EMPTY),
});

export const Fetch = api({
  name: 'Fetch',
  key: 1,
  versions: [4, 18],
  flexibleSince: 12,
  request: struct({
    replicaId: maybeInt32.until(14),
    maxWaitMs: int32.or(0),
    minBytes: int32.or(0),
    maxBytes: int32.or(0x7fffffff),
    isolationLevel: int8.or(0),
    sessionId: int32.since(7),
    sessionEpoch: maybeInt32.since(7),
    topics: list({ ...topicNameOrId, partitions: wanted }),
    forgottenTopicsData: list({ ...topicNameOrId, partitions: int32s }).since(7),
    rackId: string.since(11),
  }),
  response: struct({
    throttleTimeMs,
    errorCode: errorCode.since(7),
    sessionId: int32.since(7),
    responses: list({ ...topicNameOrId, partitions: fetched }),
    nodeEndpoints: nodeEndpoints.since(16).tag(0),
  }),
});
