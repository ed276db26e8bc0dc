import type { RequestOf, ResponseOf } from '../../../ipc/kafka/api.js';
import { OffsetCommit } from '../../../ipc/kafka/apis/offset-commit.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CommitOffsets } from '../../../shards/messages/groups.js';
import { catchUp } from '../admin/operate.js';
import { perBroker } from '../broker.js';
import { type Context, directHandler, type Responder } from '../handler.js';
import { checkCommit, conclude, knowsAll } from './offset-topics.js';
import { addressOf } from './routing.js';

type Call = Context & Responder<ResponseOf<typeof OffsetCommit>>;

/** By group id: the last of the commits that wait for this node to hear of a new topic. */
const heldBack = perBroker(() => new Map<string, Promise<void>>());

function send(request: RequestOf<typeof OffsetCommit>, context: Call, refusal: ErrorCode): void {
  const commit = checkCommit(context, request.topics, refusal);
  if (commit.accepted.length === 0) {
    context.reply(commit);
    return;
  }
  const { raftGroup, groupId } = addressOf(context, request.groupId);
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
}

/** A connection's commits overlap, and so share flushes. Those of one group reach its coordinator in order. */
export const offsetCommit = directHandler(
  OffsetCommit,
  (request, context) => {
    const { groupId } = request;
    if (!context.access.allows('read', 'group', groupId))
      return send(request, context, ErrorCode.groupAuthorizationFailed);
    const held = heldBack(context.broker);
    const earlier = held.get(groupId);
    if (earlier === undefined && knowsAll(context.view, request.topics)) return send(request, context, ErrorCode.none);

    const sent = (earlier ?? catchUp(context.broker)).then(() => {
      if (held.get(groupId) === sent) held.delete(groupId);
      send(request, context, ErrorCode.none);
    });
    held.set(groupId, sent);
  },
  { overlaps: true },
);
