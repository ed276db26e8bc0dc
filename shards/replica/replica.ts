import assert from 'node:assert';
import { NO_NODE } from '../../ipc/cluster/changes.js';
import type { Assignment, Partition } from '../../ipc/cluster/view.js';
import { codec } from '../../ipc/codec/compile.js';
import { type AnyType, array, bytes, int32, struct } from '../../ipc/codec/schema.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import { DATA_TYPE, type Entry, HIDDEN_HEADER_BYTES } from '../../storage/log/entry.js';
import type { Log, LogOwner } from '../../storage/log/log.js';
import { type KafkaOffset, type RaftOffset, raftOffset } from '../../storage/offsets.js';
import type { MachineDefinition } from '../machines/definition.js';
import { Machine, type MachineHost, type Tenure, type Waiter } from '../machines/machine.js';
import { applyMembership, onDurable, onLink, receive, resume, tick } from '../raft/core.js';
import { found, startPreVote } from '../raft/election.js';
import { decline } from '../raft/follower.js';
import { type Member, membership } from '../raft/membership.js';
import type { Incoming } from '../raft/messages.js';
import { confirmRounds, inSyncVoters } from '../raft/quorum.js';
import { steer } from '../raft/reconfiguration.js';
import { replicate } from '../raft/replication.js';
import { loseLeader, stepDown } from '../raft/roles.js';
import { MEMBERSHIP_ENTRY, Raft } from '../raft/state.js';
import { isSuccessorPending, startTransfer } from '../raft/transfer.js';
import type { Shard } from '../runtime/shard.js';
import { ReplicaEffects } from './effects.js';
import type { Scheduled } from './scheduler.js';
import { GroupKind, type Service } from './service.js';
import { expireSnapshot, type IncomingSnapshot } from './snapshot-receiver.js';
import { Waiters } from './waiters.js';

const snapshotCodec = codec(
  struct({ membership, machines: array(struct({ id: int32, lastApplied: raftOffset, state: bytes })) }),
);

type AnyMachine = Pick<Machine<unknown, AnyType, unknown>, 'onCommand' | 'save' | 'restore'>;

/** This node's part in one Raft group: it joins the core, the log, the state machines and those who wait on them. */
export class Replica implements LogOwner, MachineHost, Scheduled {
  readonly group: number;
  readonly raft: Raft;
  /** False during recovery, and again once the replica is closed. */
  isRunning = false;
  /** Node ids of the voters that keep up. Only a leader knows them. */
  inSync: number[] = [];
  /** Null until the view has been seen, and always for the controller. */
  partition: Partition | null = null;
  incoming: IncomingSnapshot | null = null;
  /** The commit offset when a snapshot last did not fit on the disk. Once it has moved, that snapshot is not needed. */
  lackedRoomAt: RaftOffset | null = null;
  isDue = false;

  private current: Tenure | null = null;
  private assignment: Assignment | null = null;
  private wasPaused = false;
  private hasChanged = false;
  private wantsRound = false;
  private readonly machines: AnyMachine[] = [];
  private readonly services: Service[];
  /** The machines and services that look at records. With many partitions, each one visited is a cache miss. */
  private readonly batchFollowers: Pick<Service, 'onBatch'>[] = [];
  private readonly proposals = new Waiters();
  private readonly reads = new Waiters();

  constructor(
    private readonly shard: Shard,
    readonly log: Log,
    factories: readonly ((replica: Replica) => Service)[],
  ) {
    this.group = log.identity.group;
    const self = { node: shard.nodeId, incarnation: log.identity.incarnation };
    this.raft = new Raft(self, log, new ReplicaEffects(shard, this), Math.floor(this.group / 3));
    this.raft.maxLagMs = shard.settings['replica.lag.time.max.ms'];
    this.services = factories.map((factory) => factory(this));
    this.batchFollowers.push(...this.services.filter(({ onBatch }) => onBatch !== undefined));
  }

  get term(): number {
    return this.log.term;
  }

  /** The leader's node id as this replica knows it, or NO_NODE. */
  get leader(): number {
    return this.raft.leader?.node ?? NO_NODE;
  }

  /** It leads, and has applied its term's first entry. It may be handing over, or held up. */
  get isLeader(): boolean {
    return this.current !== null;
  }

  /** It leads and takes writes. */
  get serving(): boolean {
    return this.current !== null && !this.isPaused;
  }

  get tenure(): Tenure | null {
    return this.isPaused ? null : this.current;
  }

  private get isPaused(): boolean {
    return this.raft.transfer !== null || this.raft.isHeldUp;
  }

  /** Adds a state machine. Only for the factories given to `RaftGroups.define`. */
  machine<State, Command extends AnyType, Result>(
    definition: MachineDefinition<State, Command, Result>,
  ): Machine<State, Command, Result> {
    assert(!this.isRunning);
    const machine = new Machine(definition, this);
    this.machines.push(machine);
    if (definition.applyBatch !== undefined) this.batchFollowers.push(machine);
    return machine;
  }

  /** Copies a validated batch into the log and returns its first offset. The caller has checked `serving`. */
  appendBatch(batch: Buffer, waiter: Waiter): KafkaOffset {
    assert(this.serving);
    const { log } = this;
    const base = log.kafkaEnd;
    this.onAppended(log.appendBatch(batch, log.term), waiter);
    return base;
  }

  get maxPayloadBytes(): number {
    return this.log.context.sizes.maxEntryBytes - HIDDEN_HEADER_BYTES;
  }

  appendCommands(type: number, payload: Buffer, waiter: Waiter): void {
    assert(this.serving);
    this.onAppended(this.log.appendHidden(type, payload, this.log.term), waiter);
  }

  /** Waits until everything now in the log is applied, which may be at once. False if it ceases to lead or is held up. */
  whenSettled(waiter: Waiter): void {
    if (this.current === null || this.raft.isHeldUp) waiter.settle(false);
    else if (this.log.committed >= this.log.end) waiter.settle(true);
    else this.proposals.add(this.log.end, waiter);
  }

  /** Resolves true once a majority has said, after this call began, that this replica still leads. */
  confirmLeadership(): Promise<boolean> {
    const { raft } = this;
    if (this.current === null) return Promise.resolve(false);
    if (raft.followers.length === 0) return Promise.resolve(true);
    this.wantsRound = true;
    this.shard.groups.scheduler.flushSoon(this);
    return new Promise((settle) => this.reads.add(raft.round + 1, { settle }));
  }

  /** Starts handing leadership to `node`. False unless this replica leads and `node` has a voter in sync. */
  transferLeadership(node: number): boolean {
    return this.current !== null && startTransfer(this.raft, (member) => member.node === node);
  }

  /** Hands leadership to any voter in sync. True until that one serves; false if there is nothing to give or no taker. */
  handOver(): boolean {
    return startTransfer(this.raft, () => true) || isSuccessorPending(this.raft);
  }

  /** Takes the view's wishes for this group. */
  assign(assignment: Assignment | Partition): void {
    this.assignment = assignment;
    if ('topic' in assignment) {
      const { settings } = assignment.topic;
      this.partition = assignment;
      // During a move, `replicas` has the old ones and the new.
      const copies = (assignment.reassignment?.original ?? assignment.replicas).length;
      this.raft.wantedCopies = Math.min(settings['min.insync.replicas'], copies, assignment.replicas.length);
      this.log.configure({ segmentBytes: settings['segment.bytes'], segmentMs: settings['segment.ms'] });
    }
    for (const service of this.services) service.onAssigned?.();
    this.onChanged();
  }

  start(isNew: boolean): void {
    const { raft } = this;
    this.isRunning = true;
    resume(raft, this.log.pendingEntries());
    if (isNew) found(raft);
    else if (raft.mayCampaign && raft.membership.voters.length === 1) startPreVote(raft);
    else loseLeader(raft);
    if (this.log.damage !== null) this.onDamage(this.log.damage);
  }

  close(): void {
    if (this.raft.role === 'leader') stepDown(this.raft);
    this.isRunning = false;
    this.raft.halt();
    this.reviewTenure();
    expireSnapshot(this, 0);
    for (const service of this.services) service.onClosed?.();
  }

  receive(from: Member, message: Incoming): void {
    receive(this.raft, from, message);
  }

  onLink(node: number, isUp: boolean): void {
    onLink(this.raft, node, isUp);
  }

  wake(): void {
    if (this.isRunning) this.shard.groups.scheduler.wake(this);
  }

  tick(nowMs: number): boolean {
    if (!this.isRunning) return false;
    expireSnapshot(this, nowMs);
    return tick(this.raft, nowMs) || this.incoming !== null;
  }

  flush(): void {
    const { raft, assignment } = this;
    if (!this.isRunning) return;
    if (this.wantsRound) {
      this.wantsRound = false;
      raft.round++;
      if (raft.role === 'leader') confirmRounds(raft);
    }
    // Other nodes act on the controller's commits, so those are announced at once. The rest can wait for a tick.
    replicate(raft, this.group === CONTROLLER_GROUP);
    if (!this.hasChanged) return;
    this.hasChanged = false;
    if (assignment !== null && this.current !== null) {
      steer(raft, { voters: assignment.replicas, learners: assignment.learners }, assignment.revision);
    }
    this.shard.groups.reportChange(this);
  }

  onChanged(): void {
    if (!this.isRunning) return;
    const { raft } = this;
    this.inSync = raft.role === 'leader' ? [...new Set(inSyncVoters(raft).map(({ node }) => node))] : [];
    this.reviewTenure();
    this.hasChanged = true;
    this.shard.groups.scheduler.flushSoon(this);
  }

  onConfirmed(round: number): void {
    this.reads.settleThrough(round);
  }

  onInstalled(): void {
    this.raft.damaged = this.log.damage !== null;
    resume(this.raft, this.log.pendingEntries());
    this.onChanged();
  }

  save(): Buffer {
    const machines = this.machines.map((machine) => machine.save());
    return snapshotCodec.encode({ membership: this.raft.appliedMembership, machines });
  }

  restore(state: Buffer): void {
    const snapshot = snapshotCodec.decode(state);
    this.raft.appliedMembership = snapshot.membership;
    // An install has already swapped the log, and messages may arrive before it is reported as finished.
    if (this.isRunning) resume(this.raft, this.log.pendingEntries());
    for (const machine of this.machines) machine.restore(snapshot.machines);
    for (const service of this.services) service.onRestored?.();
  }

  apply(entry: Entry): void {
    if (entry.type === DATA_TYPE) {
      for (const follower of this.batchFollowers) follower.onBatch?.(entry);
    } else {
      if (entry.type === MEMBERSHIP_ENTRY) applyMembership(this.raft, entry);
      for (const machine of this.machines) machine.onCommand(entry);
      for (const service of this.services) service.onCommand?.(entry);
    }
    if (this.current === null) {
      if (this.raft.role === 'leader') this.onChanged();
      return;
    }
    this.proposals.settleThrough(entry.end);
    if (this.group === CONTROLLER_GROUP) this.shard.groups.scheduler.flushSoon(this);
  }

  warm(depth: number): number {
    const { raft, batchFollowers } = this;
    if (depth === 0) return this.group + batchFollowers.length;
    if (depth === 1) return raft.commit + raft.wantedCopies + this.inSync.length + this.proposals.warm();
    if (depth === 2) return raft.followers.length + raft.membership.revision;
    let sum = raft.membership.voters.length;
    for (const follower of batchFollowers) sum += Number(follower.onBatch === undefined);
    return sum;
  }

  onDurable(): void {
    if (this.isRunning) onDurable(this.raft);
  }

  onDamage(message: string): void {
    const alone = this.raft.membership.voters.length <= 1;
    this.shard.logger.error(`${message}; ${alone ? 'the partition is offline' : 'repairing it from another replica'}`);
    this.raft.damaged = true;
    if (this.raft.role === 'follower' && this.raft.leader !== null) decline(this.raft, this.raft.leader, 0);
    this.wake();
    this.onChanged();
  }

  private onAppended(entry: Entry, waiter: Waiter): void {
    this.proposals.add(entry.end, waiter);
    const followers = this.raft.followers.length;
    if (followers === 0) return;
    this.shard.groups.catchUp.credit(entry.bytes.length * followers);
    this.shard.groups.scheduler.flushSoon(this);
  }

  /** The end of a pause ends the tenure too: proposals were refused meanwhile, so overlays may be out of step. */
  private reviewTenure(): void {
    const { raft, log } = this;
    // Consumers have a use for a leader that cannot write. The clients of a coordinator have none.
    const isUseless = raft.damaged || (raft.isHeldUp && log.identity.kind !== GroupKind.data);
    const leads = this.isRunning && raft.role === 'leader' && !isUseless;
    const hasResumed = this.wasPaused && !this.isPaused;
    this.wasPaused = this.isPaused;
    if (this.current !== null && (!leads || this.current.term !== raft.term || hasResumed)) {
      this.current = null;
      this.proposals.abandon();
      this.reads.abandon();
      for (const service of this.services) service.onLeadership?.(false);
    } else if (raft.isHeldUp) this.proposals.abandon();
    // A leader speaks only for what it knows: nothing is served until its own first entry is applied.
    // Writes need the whole log applied, but one that is held up takes none in this tenure.
    const isReady = raft.isHeldUp ? log.committed >= raft.termStartEnd : !this.isPaused && log.committed >= log.end;
    if (this.current === null && leads && isReady) {
      this.current = { term: raft.term };
      this.shard.groups.electionsWon++;
      for (const service of this.services) service.onLeadership?.(true);
    }
  }
}
