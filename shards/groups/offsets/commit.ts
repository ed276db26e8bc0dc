import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Coordinator } from '../coordinator.js';
import type { CommitRequest } from '../group.js';
import { Refusal } from '../refusal.js';
import { OffsetTable } from '../state/offset-table.js';

const FIRST_WITH_GROUP_NOT_FOUND = 9;
const NO_OFFSETS = new OffsetTable();

function checkCommitter(coordinator: Coordinator, request: CommitRequest): void {
  const { groupId, generation } = request;
  const inTransaction = 'producerId' in request;
  const group = coordinator.live.get(groupId);
  if (group !== undefined && group.members.size > 0) {
    // A producer that predates KIP-447 does not say for which member it commits.
    const isAnonymous = generation < 0 && request.memberId === '' && request.instanceId === null;
    if (!(inTransaction && isAnonymous)) group.checkCommit(request);
  } else if (generation >= 0) {
    if (coordinator.exists(groupId)) throw new Refusal(ErrorCode.unknownMemberId);
    const knowsNotFound = !inTransaction && request.version >= FIRST_WITH_GROUP_NOT_FOUND;
    throw new Refusal(knowsNotFound ? ErrorCode.groupIdNotFound : ErrorCode.illegalGeneration);
  }
}

/** Refuses a commit from anyone but a current member, unless the group has none, and one that there is no room for. */
export function checkCommit(coordinator: Coordinator, request: CommitRequest): void {
  checkCommitter(coordinator, request);
  const offsets = coordinator.state.groups.get(request.groupId)?.offsets;
  const fits = coordinator.hasRoom((offsets ?? NO_OFFSETS).growth(request.topics));
  if (!fits || (offsets === undefined && !coordinator.hasRoomForGroup()))
    throw new Refusal(ErrorCode.invalidCommitOffsetSize);
}

/** Commits need no answer from the log before the next one is checked, so any number can be under way. */
export function commitOffsets(
  coordinator: Coordinator,
  request: CommitRequest & { retentionMs: number },
  settle: (errorCode: ErrorCode) => void,
): void {
  checkCommit(coordinator, request);
  const { groupId, topics, retentionMs } = request;
  const timeMs = coordinator.clock.now();
  const expiresMs = retentionMs < 0 ? -1 : timeMs + retentionMs;
  coordinator.writes.submit({ kind: 'offsets', groupId, timeMs, expiresMs, topics }, settle);
}
