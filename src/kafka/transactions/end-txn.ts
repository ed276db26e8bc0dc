import { EndTxn } from '../../../ipc/kafka/apis/end-txn.js';
import { EndTransaction } from '../../../shards/messages/transactions.js';
import { type Feature, handler } from '../handler.js';
import { coordinatorOf, forVersion } from './routing.js';

const FIRST_RAISING_VERSION = 5;

/** Level 2 is KIP-890: an epoch for each transaction, and partitions that are added by writing to them. */
export const transactionVersion: Feature = { name: 'transaction.version', supported: [0, 2], level: () => 2 };

export const endTxn = handler(EndTxn, async ({ committed, ...producer }, context) => {
  const { version } = context;
  const coordinator = coordinatorOf(context, 'write', producer.transactionalId);
  if (typeof coordinator === 'number') return { errorCode: coordinator };
  const request = {
    ...producer,
    home: coordinator.home,
    commit: committed,
    raisesEpoch: version >= FIRST_RAISING_VERSION,
  };
  const answer = await coordinator.shard.ask(EndTransaction, request);
  return { ...answer, errorCode: forVersion(answer.errorCode, version, 2) };
});
