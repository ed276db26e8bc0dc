import { ListTransactions } from '../../../ipc/kafka/apis/list-transactions.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { PHASE_NAMES, ShowTransactions } from '../../../shards/messages/transactions.js';
import { handler } from '../handler.js';
import { compilePattern, matching } from '../patterns.js';

/** Kafka has two more states, through which a transaction here never passes. */
const KNOWN_STATES = new Set([...PHASE_NAMES, 'PrepareEpochFence', 'Dead']);

export const listTransactions = handler(ListTransactions, async (request, { shards, access, clock }) => {
  const { stateFilters, durationFilter, transactionalIdPattern } = request;
  const pattern = transactionalIdPattern ? await compilePattern(transactionalIdPattern) : null;
  if (pattern !== null && 'fault' in pattern) return { errorCode: ErrorCode.invalidRegularExpression };

  const [states, producerIds] = [new Set(stateFilters), new Set(request.producerIdFilters)];
  const shown = await Promise.all(shards.all.map((shard) => shard.ask(ShowTransactions, null)));
  const found = shown
    .flatMap(({ transactions }) => transactions)
    .filter(({ state }) => states.size === 0 || states.has(state))
    .filter(({ producerId }) => producerIds.size === 0 || producerIds.has(producerId))
    .filter(({ startedAtMs }) => durationFilter < 0 || clock.now() - startedAtMs > durationFilter)
    .filter(({ transactionalId }) => access.allows('describe', 'transactionalId', transactionalId));
  const ids = found.map(({ transactionalId }) => transactionalId);
  const matches = new Set(pattern === null ? ids : await matching(pattern, ids, clock));
  return {
    unknownStateFilters: [...states].filter((state) => !KNOWN_STATES.has(state)),
    transactionStates: found
      .filter(({ transactionalId }) => matches.has(transactionalId))
      .map((each) => ({ ...each, transactionState: each.state })),
  };
});
