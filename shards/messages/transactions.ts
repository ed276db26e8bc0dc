/** What a transaction coordinator is asked. `home` is the Raft group of the id's partition of __transaction_state. */
import { call } from '../../ipc/calls/declare.js';
import { array, bool, int16, int32, int64, string, struct } from '../../ipc/codec/schema.js';

const IDENTITY = { home: int32, transactionalId: string, producerId: int64, producerEpoch: int16 };
const errorCode = int16.or(0);
const granted = struct({ errorCode, producerId: int64.or(-1), producerEpoch: int16.or(-1) });

/** The producer's id and epoch are -1 unless it is recovering its own session. */
export const initRequest = struct({ ...IDENTITY, timeoutMs: int32 });
export const InitTransactions = call('transactions.init', initRequest, granted);

/** Without `add`, it only checks that the partitions are in the transaction. */
export const joinRequest = struct({ ...IDENTITY, groups: array(int32), add: bool });
export const JoinTransaction = call('transactions.join', joinRequest, struct({ errorCode, serial: int32.or(-1) }));

export const endRequest = struct({ ...IDENTITY, commit: bool, raisesEpoch: bool });
export const EndTransaction = call('transactions.end', endRequest, granted);

const summary = struct({
  transactionalId: string,
  state: string,
  producerId: int64,
  producerEpoch: int16,
  timeoutMs: int32,
  startedAtMs: int64,
  groups: array(int32),
});

/** One transactional id of `home`, or with null, all of every partition that the shard leads. */
export const ShowTransactions = call(
  'transactions.show',
  struct({ home: int32, transactionalId: string }).nullable(),
  struct({ errorCode, transactions: array(summary).or([]) }),
);

/** By the number of the phase. */
export const PHASE_NAMES = ['Empty', 'Ongoing', 'PrepareCommit', 'PrepareAbort', 'CompleteCommit', 'CompleteAbort'];
