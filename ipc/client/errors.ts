import { OperatorError } from '../errors.js';
import { ErrorCode, errorName } from '../kafka/error-codes.js';

/** Errors that pass by themselves as leaders are elected and coordinators load. */
const PASSING: ReadonlySet<number> = new Set([
  ErrorCode.leaderNotAvailable,
  ErrorCode.notLeaderOrFollower,
  ErrorCode.requestTimedOut,
  ErrorCode.replicaNotAvailable,
  ErrorCode.networkException,
  ErrorCode.coordinatorLoadInProgress,
  ErrorCode.coordinatorNotAvailable,
  ErrorCode.notCoordinator,
  ErrorCode.notEnoughReplicas,
  ErrorCode.notEnoughReplicasAfterAppend,
  ErrorCode.notController,
  ErrorCode.concurrentTransactions,
  ErrorCode.kafkaStorageError,
  ErrorCode.fencedLeaderEpoch,
  ErrorCode.unknownLeaderEpoch,
  ErrorCode.offsetNotAvailable,
  ErrorCode.unstableOffsetCommit,
  ErrorCode.throttlingQuotaExceeded,
]);

/** What a node that has not yet heard of a new topic says about it. */
const NOT_YET_KNOWN: ReadonlySet<number> = new Set([ErrorCode.unknownTopicOrPartition, ErrorCode.unknownTopicId]);

/** A broker answered with an error code. */
export class KafkaError extends OperatorError {
  constructor(
    readonly code: number,
    detail?: string | null,
    /** Whether the same request may succeed a moment later. */
    readonly passing = PASSING.has(code),
  ) {
    super(detail ? `${errorName(code)}: ${detail}` : errorName(code));
  }
}

/** A connection could not be made, or was lost. The outcome of its unanswered requests is unknown. */
export class ConnectionError extends OperatorError {}

export function isPassing(error: unknown): boolean {
  return error instanceof ConnectionError || (error instanceof KafkaError && error.passing);
}

/** The first error code at any depth of a decoded response. */
export function firstError(response: unknown): KafkaError | null {
  if (typeof response !== 'object' || response === null || response instanceof Uint8Array) return null;
  const { errorCode, errorMessage } = response as { errorCode?: number; errorMessage?: string | null };
  if (errorCode) return new KafkaError(errorCode, errorMessage);
  for (const part of Object.values(response)) {
    const error = firstError(part);
    if (error !== null) return error;
  }
  return null;
}

/** Returns `response`, or throws its first error. */
export function check<Response>(response: Response): Response {
  const error = firstError(response);
  if (error !== null) throw error;
  return response;
}

/** The same, for a request about partitions that some node has just listed, and that so exist. */
export function checkKnown<Response>(response: Response): Response {
  const error = firstError(response);
  if (error !== null) throw NOT_YET_KNOWN.has(error.code) ? new KafkaError(error.code, null, true) : error;
  return response;
}
