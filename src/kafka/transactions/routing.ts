import type { Exchange } from '../../../ipc/calls/exchange.js';
import { TRANSACTIONS_TOPIC } from '../../../ipc/cluster/internal-topics.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Operation } from '../../security/access.js';
import type { Context } from '../handler.js';

export const MAX_TRANSACTIONAL_ID_LENGTH = 1024;

/** Where a transactional id is coordinated on this node, or an error code. */
export function coordinatorOf(
  { access, view, shards }: Context,
  operation: Operation,
  transactionalId: string,
): { shard: Exchange; home: number } | number {
  if (!access.allows(operation, 'transactionalId', transactionalId))
    return ErrorCode.transactionalIdAuthorizationFailed;
  if (transactionalId === '') return ErrorCode.invalidRequest;
  const home = view.partitionFor(TRANSACTIONS_TOPIC, transactionalId)?.group;
  return home === undefined ? ErrorCode.notCoordinator : { shard: shards.of(home), home };
}

/** Clients from before an API's `fencedSince` version know only the older code. */
export function forVersion(errorCode: number, version: number, fencedSince: number): number {
  return errorCode === ErrorCode.producerFenced && version < fencedSince ? ErrorCode.invalidProducerEpoch : errorCode;
}
