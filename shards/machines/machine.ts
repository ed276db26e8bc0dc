import type { AnyType, Encodable } from '../../ipc/codec/schema.js';
import type { Entry } from '../../storage/log/entry.js';
import { RAFT_ZERO, type RaftOffset } from '../../storage/offsets.js';
import type { MachineDefinition } from './definition.js';

/** One unbroken stretch of serving as leader. It never outlasts its term, and is compared by identity. */
export interface Tenure {
  readonly term: number;
}

/** Binds a decision to the state that it was made on. */
export interface Token {
  readonly tenure: Tenure;
  /** The end of the machine's last applied command. */
  readonly lastApplied: RaftOffset;
}

/** `not_leader` and `too_large` mean that nothing was written. After `unknown`, the batch may yet be applied. */
export type Outcome<Result> =
  | { readonly status: 'applied'; readonly results: Result[] }
  | { readonly status: 'not_leader' | 'too_large' | 'unknown' | 'concurrent_modification' | 'inconsistent_update' };

export interface Waiter {
  /** Runs as the entry is applied, before the next one is. False means that the outcome is unknown. */
  settle(applied: boolean): void;
}

/** What a machine needs of its replica. */
export interface MachineHost {
  /** Null unless this replica leads and takes writes. */
  readonly tenure: Tenure | null;
  readonly maxPayloadBytes: number;
  appendCommands(type: number, payload: Buffer, waiter: Waiter): void;
  /** Waits for everything that is in the leader's log now. */
  whenSettled(waiter: Waiter): void;
}

const NOT_LEADER = { status: 'not_leader' } as const;
const TOO_LARGE = { status: 'too_large' } as const;
const UNKNOWN = { status: 'unknown' } as const;

/** One replica's instance of a state machine. */
export class Machine<State, Command extends AnyType, Result> {
  /** Replaced, not changed in place, when a snapshot is restored. */
  state: State;
  lastApplied: RaftOffset = RAFT_ZERO;
  private latest: Outcome<Result> = UNKNOWN;

  constructor(
    readonly definition: MachineDefinition<State, Command, Result>,
    private readonly host: MachineHost,
  ) {
    this.state = definition.create();
  }

  /** A token without waiting, for ordinary commands that are validated against an overlay of the pending ones. */
  get token(): Token | null {
    const { tenure } = this.host;
    return tenure === null ? null : { tenure, lastApplied: this.lastApplied };
  }

  /** Waits until earlier proposals are settled and all that is committed is applied. Null if this is not the leader. */
  sync(): Promise<Token | null> {
    return new Promise((resolve) =>
      this.host.whenSettled({ settle: (applied) => resolve(applied ? this.token : null) }),
    );
  }

  /** Replicates `commands` as one entry. A fenced batch is skipped if any other was applied since `token`. */
  propose(
    token: Token | null,
    commands: readonly Encodable<Command>[],
    { fenced = false }: { fenced?: boolean } = {},
  ): Promise<Outcome<Result>> {
    return new Promise((resolve) => this.submit(token, commands, fenced, resolve));
  }

  /** The form of `propose` that needs no promise. `settle` runs before any later entry is applied, or at once. */
  submit(
    token: Token | null,
    commands: readonly Encodable<Command>[],
    fenced: boolean,
    settle: (outcome: Outcome<Result>) => void,
  ): void {
    if (token === null || token.tenure !== this.host.tenure) {
      settle(NOT_LEADER);
      return;
    }
    const payload = this.definition.batchCodec.encode({ fence: fenced ? token.lastApplied : null, commands });
    if (payload.length > this.host.maxPayloadBytes) {
      settle(TOO_LARGE);
      return;
    }
    this.host.appendCommands(this.definition.id, payload, {
      settle: (applied) => settle(applied ? this.latest : UNKNOWN),
    });
  }

  onBatch(entry: Entry): void {
    this.definition.applyBatch?.(this.state, entry);
  }

  onCommand(entry: Entry): void {
    const { definition, state } = this;
    if (entry.type !== definition.id) return;

    const { fence, commands } = definition.batchCodec.decode(entry.payload);
    if (fence !== null && fence !== this.lastApplied) this.latest = { status: 'concurrent_modification' };
    else if (definition.isConsistent?.(state, commands) === false) this.latest = { status: 'inconsistent_update' };
    else {
      this.lastApplied = entry.end;
      this.latest = { status: 'applied', results: commands.map((command) => definition.apply(state, command, entry)) };
    }
  }

  save(): SavedMachine {
    return { id: this.definition.id, lastApplied: this.lastApplied, state: this.definition.encodeState(this.state) };
  }

  /** Takes this machine's part of a snapshot. One from before the machine existed has none. */
  restore(machines: readonly SavedMachine[]): void {
    const saved = machines.find(({ id }) => id === this.definition.id);
    this.state = saved === undefined ? this.definition.create() : this.definition.decodeState(saved.state);
    this.lastApplied = saved?.lastApplied ?? RAFT_ZERO;
  }
}

export interface SavedMachine {
  id: number;
  lastApplied: RaftOffset;
  state: Buffer;
}

export type MachineOf<Definition> =
  Definition extends MachineDefinition<infer State, infer Command, infer Result>
    ? Machine<State, Command, Result>
    : never;
