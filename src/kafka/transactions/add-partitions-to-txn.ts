import { AddPartitionsToTxn } from '../../../ipc/kafka/apis/add-partitions-to-txn.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { JoinTransaction } from '../../../shards/messages/transactions.js';
import { CLUSTER } from '../../security/access.js';
import { locatePartition, locateTopic } from '../data/locate.js';
import { type Context, handler } from '../handler.js';
import { coordinatorOf, forVersion } from './routing.js';

const FIRST_BROKER_VERSION = 4;

interface Addition {
  transactionalId: string;
  producerId: number;
  producerEpoch: number;
  verifyOnly: boolean;
  topics: { name: string; partitions: number[] }[];
}

interface TopicResult {
  name: string;
  resultsByPartition: { partitionIndex: number; partitionErrorCode: number }[];
}

/** All of the partitions are added, or none. */
async function add({ topics, verifyOnly, ...producer }: Addition, context: Context): Promise<TopicResult[]> {
  const coordinator = coordinatorOf(context, 'write', producer.transactionalId);
  const located = topics.map(({ name, partitions }) => {
    const found = typeof coordinator === 'number' ? coordinator : locateTopic(context, 'write', name);
    const topic = typeof found !== 'number' && found.internal ? ErrorCode.topicAuthorizationFailed : found;
    return { name, partitions: partitions.map((index) => ({ index, partition: locatePartition(topic, index) })) };
  });
  const all = located.flatMap(({ partitions }) => partitions.map(({ partition }) => partition));
  const groups = all.flatMap((partition) => (typeof partition === 'number' ? [] : partition.group));

  let errorCode: number = ErrorCode.operationNotAttempted;
  if (typeof coordinator !== 'number' && groups.length === all.length) {
    const request = { ...producer, home: coordinator.home, groups, add: !verifyOnly };
    errorCode = forVersion((await coordinator.shard.ask(JoinTransaction, request)).errorCode, context.version, 2);
  }
  return located.map(({ name, partitions }) => ({
    name,
    resultsByPartition: partitions.map(({ index, partition }) => ({
      partitionIndex: index,
      partitionErrorCode: typeof partition === 'number' ? partition : errorCode,
    })),
  }));
}

export const addPartitionsToTxn = handler(AddPartitionsToTxn, async (request, context) => {
  if (context.version < FIRST_BROKER_VERSION) {
    const addition = {
      transactionalId: request.v3AndBelowTransactionalId,
      producerId: request.v3AndBelowProducerId,
      producerEpoch: request.v3AndBelowProducerEpoch,
      verifyOnly: false,
      topics: request.v3AndBelowTopics,
    };
    return { resultsByTopicV3AndBelow: await add(addition, context) };
  }
  if (!context.access.allows('clusterAction', 'cluster', CLUSTER)) {
    return { errorCode: ErrorCode.clusterAuthorizationFailed };
  }
  const results = request.transactions.map(async (addition) => ({
    transactionalId: addition.transactionalId,
    topicResults: await add(addition, context),
  }));
  return { resultsByTransaction: await Promise.all(results) };
});
