import { int16, int32, records, string, struct, uuid } from '../../codec/schema.js';
import { api } from '../api.js';
import {
  currentLeader,
  errorCode,
  errorMessage,
  list,
  maybeInt64,
  nodeEndpoints,
  throttleTimeMs,
  timeoutMs,
} from '../fields.js';

const partitionResponses = list({
  index: int32,
  errorCode,
  baseOffset: maybeInt64,
  logAppendTimeMs: maybeInt64.since(2),
  logStartOffset: maybeInt64.since(5),
  recordErrors: list({ batchIndex: int32, batchIndexErrorMessage: errorMessage }).since(8),
  errorMessage: errorMessage.since(8),
  currentLeader: currentLeader.since(10).tag(0),
});

export const Produce = api({
  name: 'Produce',
  key: 0,
  versions: [0, 13],
  flexibleSince: 9,
  // Versions 0 to 2 carry record formats that are refused. Older librdkafka compresses only if they are advertised.
  request: struct({
    transactionalId: string.nullable().since(3),
    acks: int16.or(-1),
    timeoutMs,
    topicData: list({
      name: string.until(12),
      topicId: uuid.since(13),
      partitionData: list({ index: int32, records: records.nullable() }),
    }),
  }),
  response: struct({
    responses: list({ name: string.until(12), topicId: uuid.since(13), partitionResponses }),
    throttleTimeMs: throttleTimeMs.since(1),
    nodeEndpoints: nodeEndpoints.since(10).tag(0),
  }),
});
