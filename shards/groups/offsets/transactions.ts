/** Offsets that are part of a transaction, and the markers that end it. */
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { CommitInTransaction, MarkOffsets, Taken } from '../../messages/groups.js';
import type { Shard } from '../../runtime/shard.js';
import { verifyInTransaction } from '../../transactions/verify.js';
import type { Coordinator } from '../coordinator.js';
import { checkCommit } from './commit.js';

const FIRST_THAT_ADDS_ITSELF = 5;

/** These are about the transaction's coordinator. The client would take them to be about the group's, or give up. */
const PASSING: readonly number[] = [
  ErrorCode.concurrentTransactions,
  ErrorCode.coordinatorNotAvailable,
  ErrorCode.notCoordinator,
  ErrorCode.requestTimedOut,
];

type Request = Taken<typeof CommitInTransaction>;

function asCommitError(errorCode: number): number {
  if (PASSING.includes(errorCode)) return ErrorCode.coordinatorLoadInProgress;
  return errorCode === ErrorCode.producerFenced ? ErrorCode.invalidProducerEpoch : errorCode;
}

/** Offsets are held only for a transaction that will send its marker here, or they would stay unstable for ever. */
export async function commitInTransaction(
  shard: Shard,
  coordinator: Coordinator,
  request: Request,
): Promise<{ errorCode: number }> {
  const { raftGroup, transactionalId, producerId, producerEpoch, groupId, topics } = request;
  const participant = {
    transactionalId,
    producerId,
    producerEpoch,
    group: raftGroup,
    add: request.version >= FIRST_THAT_ADDS_ITSELF,
  };
  const verification = { producerId, isOutdated: true };
  let errorCode: number = ErrorCode.none;
  coordinator.verifications.add(verification);
  while (errorCode === ErrorCode.none && verification.isOutdated) {
    verification.isOutdated = false;
    ({ errorCode } = await verifyInTransaction(shard, participant));
  }
  coordinator.verifications.delete(verification);
  if (errorCode !== ErrorCode.none) return { errorCode: asCommitError(errorCode) };
  // It has no members any more, and the client would abort on hearing that.
  if (coordinator.isClosed) return { errorCode: ErrorCode.notCoordinator };

  // Only now, so that no rebalance can come between this check and the offsets' place in the log.
  checkCommit(coordinator, request);
  const producer = { producerId, producerEpoch };
  return {
    errorCode: await coordinator.writes.propose({
      kind: 'offsets',
      groupId,
      timeMs: shard.clock.now(),
      producer,
      topics,
    }),
  };
}

export function markOffsets(coordinator: Coordinator, marker: Taken<typeof MarkOffsets>): Promise<ErrorCode> {
  for (const verification of coordinator.verifications)
    verification.isOutdated ||= verification.producerId === marker.producerId;
  return coordinator.writes.propose({ kind: 'marker', ...marker, timeMs: coordinator.clock.now() });
}
