import type { Clock } from '../../ipc/clock.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { Outcome, Token } from '../machines/machine.js';
import { Deadline } from './deadline.js';
import { PatientClock } from './patient-clock.js';
import type { GroupsMachine } from './state/machine.js';
import type { Command } from './state/records.js';

interface Waiting {
  readonly dueMs: number;
  readonly settle: (errorCode: ErrorCode) => void;
}

/** One coordinator's way into the log. Once a command that it relies on has failed, all later ones do. */
export class Writes {
  readonly patientClock: PatientClock;
  private token: Token | null;
  /** Oldest first, so that one timer serves them all. */
  private readonly waiting = new Set<Waiting>();
  private readonly timeout: Deadline;

  constructor(
    private readonly machine: GroupsMachine,
    private readonly clock: Clock,
    private readonly timeoutMs: number,
    private readonly onTooLarge: () => void,
  ) {
    this.patientClock = new PatientClock(clock);
    this.token = machine.token;
    this.timeout = new Deadline(clock, () => this.expire());
  }

  /** Resolves to whether the command was applied, however long that takes to find out. */
  awaitEnd(command: Command): Promise<boolean> {
    return new Promise((resolve) => {
      this.append(command, ({ status }) => {
        if (status === 'too_large') this.onTooLarge();
        resolve(status === 'applied');
      });
    });
  }

  /** `settle` gets the command's own result, or why it has none. */
  submit(command: Command, settle: (errorCode: ErrorCode) => void): void {
    const waiting = { dueMs: this.clock.monotonic() + this.timeoutMs, settle };
    this.waiting.add(waiting);
    if (!this.timeout.isSet) this.timeout.set(this.timeoutMs);
    this.append(command, (outcome) => {
      if (!this.waiting.delete(waiting)) return;
      if (outcome.status === 'applied') settle(outcome.results[0] ?? ErrorCode.none);
      else settle(outcome.status === 'too_large' ? ErrorCode.invalidCommitOffsetSize : ErrorCode.notCoordinator);
    });
  }

  propose(command: Command): Promise<ErrorCode> {
    return new Promise((resolve) => this.submit(command, resolve));
  }

  close(): void {
    this.token = null;
    this.timeout.clear();
  }

  private append(command: Command, settle: (outcome: Outcome<ErrorCode>) => void): void {
    this.patientClock.onSubmitted();
    this.machine.submit(this.token, [command], false, (outcome) => {
      this.patientClock.onSettled();
      settle(outcome);
    });
  }

  private expire(): void {
    const nowMs = this.clock.monotonic();
    for (const waiting of this.waiting) {
      if (waiting.dueMs > nowMs) {
        this.timeout.set(waiting.dueMs - nowMs);
        return;
      }
      this.waiting.delete(waiting);
      waiting.settle(ErrorCode.requestTimedOut);
    }
  }
}
