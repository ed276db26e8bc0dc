import { OFFSETS_TOPIC } from '../../../ipc/cluster/internal-topics.js';
import { AddOffsetsToTxn } from '../../../ipc/kafka/apis/add-offsets-to-txn.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { JoinTransaction } from '../../../shards/messages/transactions.js';
import { ensureInternalTopic } from '../admin/auto-create.js';
import { handler } from '../handler.js';
import { coordinatorOf, forVersion } from './routing.js';

export const addOffsetsToTxn = handler(AddOffsetsToTxn, async ({ groupId, ...producer }, context) => {
  const { view, access, version } = context;
  const coordinator = coordinatorOf(context, 'write', producer.transactionalId);
  if (typeof coordinator === 'number') return { errorCode: coordinator };
  if (!access.allows('read', 'group', groupId)) return { errorCode: ErrorCode.groupAuthorizationFailed };
  if (view.topic(OFFSETS_TOPIC) === undefined) await ensureInternalTopic(context.broker, OFFSETS_TOPIC);
  const offsets = view.partitionFor(OFFSETS_TOPIC, groupId);
  if (offsets === undefined) return { errorCode: ErrorCode.coordinatorNotAvailable };

  const { shard, home } = coordinator;
  const { errorCode } = await shard.ask(JoinTransaction, { ...producer, home, groups: [offsets.group], add: true });
  return { errorCode: forVersion(errorCode, version, 2) };
});
