/** The transactional ids of one partition of __transaction_state. */
import { array, bool, type Decoded, int8, int16, int32, int64, string, struct, union } from '../../ipc/codec/schema.js';
import { defineMachine } from '../machines/definition.js';
import { MachineId } from '../machines/ids.js';

/** The numbers are stored. A transaction is decided once its `prepare` state has committed. */
export const Phase = { empty: 0, ongoing: 1, prepareCommit: 2, prepareAbort: 3, completeCommit: 4, completeAbort: 5 };

const producer = { producerId: int64, producerEpoch: int16 };

const transaction = struct({
  transactionalId: string,
  ...producer,
  /** Who this same producer was before its epoch last rose, until it uses the new one. It lets a retry be known. */
  previous: struct({ ...producer, timedOut: bool }).nullable(),
  phase: int8,
  /** Of the latest transaction. */
  serial: int32,
  timeoutMs: int32,
  startedAtMs: int64,
  updatedAtMs: int64,
  /** The Raft groups of its partitions. */
  groups: array(int32),
  /** Whom the markers name, while they are being written. */
  marker: struct(producer).nullable(),
});
/** Never changed in place, so that a leader's overlay can share it. */
export type Transaction = Readonly<Decoded<typeof transaction>>;

const command = union({
  put: struct({ transaction }),
  /** Adds partitions to an ongoing transaction. */
  extend: struct({ transactionalId: string, groups: array(int32) }),
  remove: struct({ transactionalId: string }),
});
export type Command = Decoded<typeof command>;

export function subjectOf(command: Command): string {
  return command.kind === 'put' ? command.transaction.transactionalId : command.transactionalId;
}

export function after(before: Transaction | undefined, command: Command): Transaction | undefined {
  if (command.kind === 'put') return command.transaction;
  if (command.kind === 'remove' || before === undefined) return undefined;
  return { ...before, groups: [...before.groups, ...command.groups] };
}

export function isPreparing({ phase }: Transaction): boolean {
  return phase === Phase.prepareCommit || phase === Phase.prepareAbort;
}

export const transactionMachine = defineMachine({
  id: MachineId.transactions,
  command,
  snapshot: array(transaction),
  create: () => new Map<string, Transaction>(),
  apply(state, applied): void {
    const id = subjectOf(applied);
    const next = after(state.get(id), applied);
    if (next === undefined) state.delete(id);
    else state.set(id, next);
  },
  save: (state) => [...state.values()],
  load: (saved) => new Map<string, Transaction>(saved.map((each) => [each.transactionalId, each])),
});
