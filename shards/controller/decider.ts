import { attempt, failure, type Result, type Submission, type Verdict } from '../../ipc/cluster/operation.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { Tenure, Token } from '../machines/machine.js';
import type { Replica } from '../replica/replica.js';
import type { Draft } from './draft.js';
import type { ControllerMachine } from './machine.js';
import type { Planner } from './planner.js';

/** One item of one request. */
interface Job {
  /** Records the item's changes, and returns what to do once they are committed. */
  plan(draft: Draft): () => void;
  fail(result: Result<never>): void;
}

/** A command takes no further item once it has this many items or changes, which keeps turns of the loop short. */
const ITEMS_PER_COMMAND = 500;
const CHANGES_PER_COMMAND = 2000;
const MOST_WAITING_ITEMS = 200_000;

export const NOT_CONTROLLER = failure(ErrorCode.notController, 'The controller has no leader at present.');
export const OUTCOME_UNKNOWN = failure(
  ErrorCode.requestTimedOut,
  'The controller did not answer in time. The change may yet take effect.',
);
const TOO_LARGE = failure(ErrorCode.policyViolation, 'The changes that were asked for at once are too large to store.');
const OVERLOADED = failure(
  ErrorCode.throttlingQuotaExceeded,
  `Over ${MOST_WAITING_ITEMS} changes would be waiting for the controller.`,
);

export interface Duties {
  newDraft(): Draft;
  /** Runs before any request of each command. False if this node cannot act yet. */
  prepare(draft: Draft): boolean;
  reconcile(draft: Draft): void;
}

/** The controller's leader at work: all that gathered during one command is decided in order, and forms the next. */
export class Decider {
  private readonly jobs: Job[] = [];
  private drafted: { tenure: Tenure; draft: Draft } | null = null;
  private wantsReview = false;
  private isBusy = false;

  constructor(
    private readonly replica: Replica,
    private readonly machine: ControllerMachine,
    private readonly duties: Duties,
  ) {}

  decide<Item extends AnyType, Value extends AnyType>(
    { plan }: Planner<Item, Value>,
    { items, validateOnly }: Submission<Decoded<Item>>,
  ): Promise<Verdict<Encodable<Value>>> {
    if (items.length === 0 || this.jobs.length + items.length > MOST_WAITING_ITEMS) {
      return Promise.resolve({ position: 0, results: items.map(() => OVERLOADED) });
    }
    return new Promise((resolve) => {
      const results: Result<Encodable<Value>>[] = [];
      const finish = (result: Result<Encodable<Value>>): void => {
        if (results.push(result) === items.length) resolve({ position: this.machine.lastApplied, results });
      };
      for (const item of items) {
        this.jobs.push({
          plan(draft) {
            draft.validateOnly = validateOnly;
            const result = attempt(() => plan(draft, item));
            draft.validateOnly = false;
            return () => finish(result);
          },
          fail: finish,
        });
      }
      void this.work();
    });
  }

  /** Asks for a run of `reconcile`. */
  review(): void {
    this.wantsReview = true;
    void this.work();
  }

  /** Frees the draft, which only a leader needs. */
  resign(): void {
    this.drafted = null;
  }

  private async work(): Promise<void> {
    if (this.isBusy) return;
    this.isBusy = true;
    while (this.jobs.length > 0 || this.wantsReview) {
      const token = await this.machine.sync();
      const draft = token === null ? null : this.draftFor(token);
      if (token !== null && draft !== null && this.duties.prepare(draft)) await this.decideSome(token, draft);
      else {
        this.wantsReview = false;
        for (const job of this.jobs.splice(0)) job.fail(NOT_CONTROLLER);
      }
    }
    this.isBusy = false;
  }

  private draftFor({ tenure }: Token): Draft {
    if (this.drafted?.tenure !== tenure) this.drafted = { tenure, draft: this.duties.newDraft() };
    return this.drafted.draft;
  }

  private async decideSome(token: Token, draft: Draft): Promise<void> {
    const answers: (() => void)[] = [];
    for (const job of this.jobs) {
      if (answers.push(job.plan(draft)) === ITEMS_PER_COMMAND || draft.recordedCount >= CHANGES_PER_COMMAND) break;
    }
    const taken = this.jobs.splice(0, answers.length);
    if (this.wantsReview) this.duties.reconcile(draft);
    this.wantsReview = false;

    const problem = await this.commit(token, draft, taken.length > 0);
    if (problem === null) for (const answer of answers) answer();
    else {
      this.drafted = null;
      for (const job of taken) job.fail(problem);
    }
  }

  private async commit(token: Token, draft: Draft, isAwaited: boolean): Promise<Result<never> | null> {
    const changes = draft.take();
    // Even a refusal speaks for the cluster, and a deposed leader's could be out of date.
    if (changes.length === 0) return !isAwaited || (await this.replica.confirmLeadership()) ? null : NOT_CONTROLLER;
    const { status } = await this.machine.propose(token, [changes], { fenced: true });
    if (status === 'applied') return null;
    if (status === 'too_large') return TOO_LARGE;
    return status === 'unknown' ? OUTCOME_UNKNOWN : NOT_CONTROLLER;
  }
}
