import { int16, int32, int64, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, flag, int32s, list, producerIdentity, throttleTimeMs } from '../fields.js';

const topics = list({ name: string, partitions: int32s });
const topicResults = list({
  name: string,
  resultsByPartition: list({ partitionIndex: int32, partitionErrorCode: errorCode }),
});

export const AddPartitionsToTxn = api({
  name: 'AddPartitionsToTxn',
  key: 24,
  versions: [0, 5],
  flexibleSince: 3,
  // Clients stop at version 3. Later ones are what Kafka's brokers send each other.
  request: struct({
    transactions: list({ ...producerIdentity, verifyOnly: flag, topics }).since(4),
    v3AndBelowTransactionalId: string.until(3),
    v3AndBelowProducerId: int64.until(3),
    v3AndBelowProducerEpoch: int16.until(3),
    v3AndBelowTopics: topics.until(3),
  }),
  response: struct({
    throttleTimeMs,
    errorCode: errorCode.since(4),
    resultsByTransaction: list({ transactionalId: string, topicResults }).since(4),
    resultsByTopicV3AndBelow: topicResults.until(3),
  }),
});
