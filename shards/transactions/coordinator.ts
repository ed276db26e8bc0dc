import type { ProducerIds } from '../../ipc/cluster/producer-ids.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { MachineOf } from '../machines/machine.js';
import type { Replica } from '../replica/replica.js';
import type { Service } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import { type Answer, type Circumstances, completed, type Decision, expire, isOverdue, NEEDS_ID } from './decisions.js';
import { writeMarkers } from './markers.js';
import { after, type Command, isPreparing, subjectOf, type Transaction, transactionMachine } from './state.js';

/** Per partition of __transaction_state. */
const MAX_TRANSACTIONAL_IDS = 20_000;
/** A request waits this long for the last transaction's markers, which spares its client a back-off. */
const MARKER_WAIT_MS = 3000;

const NOT_COORDINATOR: Answer = { errorCode: ErrorCode.notCoordinator };

/** The coordinator on one replica of a partition of __transaction_state. */
export class Coordinator implements Service {
  readonly machine: MachineOf<typeof transactionMachine>;
  /** The result of the last command that is pending for an id; undefined if that removes it. */
  private readonly pending = new Map<string, { command: Command; next: Transaction | undefined }>();
  /** Resolves when the id's markers are written, or the tenure has ended. */
  private readonly finishing = new Map<string, Promise<void>>();

  constructor(
    private readonly shard: Shard,
    readonly replica: Replica,
    private readonly producerIds: ProducerIds,
    readonly onClosed: () => void,
  ) {
    this.machine = replica.machine(transactionMachine);
  }

  onLeadership(leading: boolean): void {
    this.pending.clear();
    this.finishing.clear();
    if (!leading) return;
    for (const transaction of this.machine.state.values()) if (isPreparing(transaction)) this.finish(transaction);
  }

  /** Runs one request. An unknown outcome is answered as NOT_COORDINATOR, which clients retry. */
  async run(id: string, decide: (current: Transaction | undefined, now: Circumstances) => Decision): Promise<Answer> {
    const { replica, shard } = this;
    const { tenure } = replica;
    let freshId: number | null = null;
    while (tenure !== null && replica.tenure === tenure) {
      const current = this.latest(id);
      const decision = decide(current, { nowMs: shard.clock.now(), freshId });
      if (decision === NEEDS_ID) {
        const isFull = current === undefined && this.machine.state.size + this.pending.size >= MAX_TRANSACTIONAL_IDS;
        if (isFull) return { errorCode: ErrorCode.policyViolation };
        freshId = await this.producerIds.next();
        if (freshId === null) return { errorCode: ErrorCode.coordinatorLoadInProgress };
        continue;
      }
      const { command, answer } = decision;
      if (command !== undefined) freshId = null;
      const stands = await (command === undefined ? this.confirm(id, answer !== undefined) : this.write(command));
      if (!stands) break;
      if (answer !== undefined) return answer;
      if (!(await this.markersWritten(id))) return { errorCode: ErrorCode.concurrentTransactions };
    }
    return NOT_COORDINATOR;
  }

  expireOverdue(): void {
    if (!this.replica.serving) return;
    const expiryMs = this.shard.settings['transactional.id.expiration.ms'];
    const nowMs = this.shard.clock.now();
    for (const [id, transaction] of this.machine.state) {
      if (isOverdue(transaction, expiryMs, nowMs)) void this.run(id, (current, now) => expire(current, expiryMs, now));
    }
  }

  private latest(id: string): Transaction | undefined {
    const pending = this.pending.get(id);
    return pending === undefined ? this.machine.state.get(id) : pending.next;
  }

  /** An answer that writes nothing rests on commands that may be pending, and on still being the leader. */
  private async confirm(id: string, isAnswering: boolean): Promise<boolean> {
    if (this.pending.has(id) && (await this.machine.sync()) === null) return false;
    return !isAnswering || this.replica.confirmLeadership();
  }

  private write(command: Command): Promise<boolean> {
    const id = subjectOf(command);
    const next = after(this.latest(id), command);
    this.pending.set(id, { command, next });
    return new Promise((resolve) => {
      this.machine.submit(this.machine.token, [command], false, ({ status }) => {
        if (this.pending.get(id)?.command === command) this.pending.delete(id);
        if (status === 'applied' && next !== undefined && isPreparing(next)) this.finish(next);
        resolve(status === 'applied');
      });
    });
  }

  private finish(transaction: Transaction): void {
    const { replica, shard, finishing } = this;
    const { tenure } = replica;
    const id = transaction.transactionalId;
    const isWanted = (): boolean => tenure !== null && replica.tenure === tenure;
    const finished = writeMarkers(shard, transaction, isWanted).then((written) => {
      if (finishing.get(id) === finished) finishing.delete(id);
      // The next transaction's first command may follow this one at once, and share its flush.
      if (written && isWanted()) void this.write(completed(transaction, shard.clock.now()));
    });
    finishing.set(id, finished);
  }

  private markersWritten(id: string): Promise<boolean> {
    const finished = this.finishing.get(id);
    if (finished === undefined) return Promise.resolve(true);
    return new Promise((resolve) => {
      const timer = this.shard.clock.after(MARKER_WAIT_MS, () => resolve(false));
      void finished.then(() => {
        timer.cancel();
        resolve(true);
      });
    });
  }
}
