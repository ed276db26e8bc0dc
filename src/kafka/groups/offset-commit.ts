import { OffsetCommit } from '../../../ipc/kafka/apis/offset-commit.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CommitOffsets } from '../../../shards/messages/groups.js';
import { directHandler } from '../handler.js';
import { checkCommit, conclude } from './offset-topics.js';
import { addressOf } from './routing.js';

/** A connection's commits overlap, and share flushes. They stay in order, since nothing here waits before it sends. */
export const offsetCommit = directHandler(
  OffsetCommit,
  (request, context) => {
    const { groupId } = request;
    const refusal = context.access.allows('read', 'group', groupId)
      ? ErrorCode.none
      : ErrorCode.groupAuthorizationFailed;
    const commit = checkCommit(context, request.topics, refusal);
    if (commit.accepted.length === 0) return context.reply(commit);

    const { raftGroup } = addressOf(context, groupId);
    const call = {
      raftGroup,
      groupId,
      version: context.version,
      generation: request.generationIdOrMemberEpoch,
      memberId: request.memberId,
      instanceId: request.groupInstanceId,
      retentionMs: request.retentionTimeMs,
      topics: commit.accepted,
    };
    context.shards
      .of(raftGroup)
      .request(CommitOffsets, call, (reply) =>
        context.reply(conclude(commit, reply?.errorCode ?? ErrorCode.notCoordinator)),
      );
  },
  { overlaps: true },
);
