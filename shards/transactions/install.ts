import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { producerIdsOf } from '../controller/client.js';
import {
  EndTransaction,
  InitTransactions,
  JoinTransaction,
  PHASE_NAMES,
  ShowTransactions,
} from '../messages/transactions.js';
import { GroupKind } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import { Coordinator } from './coordinator.js';
import { type Answer, type Circumstances, type Decision, end, init, join } from './decisions.js';
import type { Transaction } from './state.js';

const NOT_COORDINATOR = { errorCode: ErrorCode.notCoordinator };

export function installTransactions(shard: Shard): void {
  const coordinators = new Map<number, Coordinator>();
  const producerIds = producerIdsOf(shard);
  shard.groups.define(GroupKind.transactions, (replica) => {
    const coordinator = new Coordinator(shard, replica, producerIds, () => coordinators.delete(replica.group));
    coordinators.set(replica.group, coordinator);
    return coordinator;
  });

  function serving<Request extends { home: number; transactionalId: string }>(
    decide: (current: Transaction | undefined, request: Request, now: Circumstances) => Decision,
  ): (request: Request) => Promise<Answer> | Answer {
    return (request) =>
      coordinators.get(request.home)?.run(request.transactionalId, (current, now) => decide(current, request, now)) ??
      NOT_COORDINATOR;
  }
  shard.handlers.onCall(InitTransactions, serving(init));
  shard.handlers.onCall(EndTransaction, serving(end));
  shard.handlers.onCall(JoinTransaction, serving(join));
  shard.peerHandlers.onCall(JoinTransaction, serving(join));

  shard.handlers.onCall(ShowTransactions, (wanted) => {
    const leading = [...coordinators.values()].filter(({ replica }) => replica.isLeader);
    const home = leading.find(({ replica }) => replica.group === wanted?.home);
    if (wanted !== null && home === undefined) return NOT_COORDINATOR;
    const found =
      wanted === null
        ? leading.flatMap(({ machine }) => [...machine.state.values()])
        : [home?.machine.state.get(wanted.transactionalId) ?? []].flat();
    return { transactions: found.map((each) => ({ ...each, state: PHASE_NAMES[each.phase] as string })) };
  });

  const { settings } = shard;
  const intervalMs = Math.min(
    settings['transaction.abort.timed.out.transaction.cleanup.interval.ms'],
    settings['transaction.remove.expired.transaction.cleanup.interval.ms'],
  );
  shard.every(intervalMs, () => {
    for (const coordinator of coordinators.values()) coordinator.expireOverdue();
  });
}
