import { TxnOffsetCommit } from '../../../ipc/kafka/apis/txn-offset-commit.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CommitInTransaction } from '../../../shards/messages/groups.js';
import { catchUp } from '../admin/operate.js';
import { type Context, handler } from '../handler.js';
import { checkCommit, conclude, knowsAll } from './offset-topics.js';
import { addressOf, askCoordinator } from './routing.js';

function refusalOf({ access }: Context, transactionalId: string, groupId: string): ErrorCode {
  if (!access.allows('write', 'transactionalId', transactionalId)) return ErrorCode.transactionalIdAuthorizationFailed;
  if (!access.allows('read', 'group', groupId)) return ErrorCode.groupAuthorizationFailed;
  return groupId === '' ? ErrorCode.invalidGroupId : ErrorCode.none;
}

export const txnOffsetCommit = handler(TxnOffsetCommit, async (request, context) => {
  const refusal = refusalOf(context, request.transactionalId, request.groupId);
  if (refusal === ErrorCode.none && !knowsAll(context.view, request.topics)) await catchUp(context.broker);
  const commit = checkCommit(context, request.topics, refusal);
  if (commit.accepted.length === 0) return commit;
  const { errorCode } = await askCoordinator(context, CommitInTransaction, {
    ...request,
    ...addressOf(context, request.groupId),
    version: context.version,
    generation: request.generationId,
    instanceId: request.groupInstanceId,
    topics: commit.accepted,
  });
  return conclude(commit, errorCode);
});
