import { InitProducerId } from '../../../ipc/kafka/apis/init-producer-id.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { InitTransactions } from '../../../shards/messages/transactions.js';
import { CLUSTER } from '../../security/access.js';
import { nextProducerId } from '../admin/producer-ids.js';
import { handler } from '../handler.js';
import { coordinatorOf, forVersion, MAX_TRANSACTIONAL_ID_LENGTH } from './routing.js';

export const initProducerId = handler(InitProducerId, async (request, context) => {
  const { transactionalId, transactionTimeoutMs: timeoutMs, producerId, producerEpoch } = request;
  const { access, settings, version } = context;
  const isIncomplete = producerId < 0 !== producerEpoch < 0;
  if (transactionalId === null) {
    if (!access.allows('idempotentWrite', 'cluster', CLUSTER) && !access.allowsAny('write', 'topic')) {
      return { errorCode: ErrorCode.clusterAuthorizationFailed };
    }
    if (isIncomplete) return { errorCode: ErrorCode.invalidRequest };
    const id = await nextProducerId(context.broker);
    return id === null ? { errorCode: ErrorCode.coordinatorLoadInProgress } : { producerId: id, producerEpoch: 0 };
  }

  const coordinator = coordinatorOf(context, 'write', transactionalId);
  if (typeof coordinator === 'number') return { errorCode: coordinator };
  if (isIncomplete || transactionalId.length > MAX_TRANSACTIONAL_ID_LENGTH)
    return { errorCode: ErrorCode.invalidRequest };
  if (timeoutMs <= 0 || timeoutMs > settings['transaction.max.timeout.ms']) {
    return { errorCode: ErrorCode.invalidTransactionTimeout };
  }
  const { shard, home } = coordinator;
  const answer = await shard.ask(InitTransactions, { home, transactionalId, producerId, producerEpoch, timeoutMs });
  return { ...answer, errorCode: forVersion(answer.errorCode, version, 4) };
});
