import type { Topic } from '../../../ipc/cluster/view.js';
import { CONSUMER_PROTOCOL_TYPE } from '../../../ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { range } from '../assignors/range.js';
import { uniform } from '../assignors/uniform.js';
import { mostVoted } from '../classic/protocols.js';
import type { Deadline } from '../deadline.js';
import { type CommitRequest, Group, type Live } from '../group.js';
import { Refusal } from '../refusal.js';
import type { ConsumerRecord, Header, PatternMatches } from '../state/records.js';
import { isSameList, sorted } from './partitions.js';
import { Patterns } from './patterns.js';

const FIRST_COMMIT_WITH_EPOCH = 9;

export interface Consumer extends Live<ConsumerRecord> {
  /** Runs while the group waits for this member: to give up partitions or, if it is a classic one, to join or sync. */
  readonly overdue: Deadline;
}

/**
 * A group on the consumer protocol (KIP-848). The coordinator works out a target for each member, and each member
 * moves toward its own at its own pace. Nobody waits for anything but a partition that another still holds.
 */
export class ConsumerGroup extends Group<Consumer> {
  readonly kind = 'consumer';
  readonly patterns = new Patterns(this.host);
  horizon = 0;
  /** Members or subscriptions have changed since the targets were worked out, and the epoch has risen for it. */
  isAssigning = false;
  /** Topics may have changed. The epoch rises only if a target does. */
  isStale = true;
  /** By partition: who has it or has yet to give it up. */
  readonly owners = new Map<number, Consumer>();

  get state(): string {
    if (this.members.size === 0) return 'Empty';
    if (this.isAssigning) return 'Assigning';
    return [...this.members.values()].every((member) => this.isReconciled(member)) ? 'Stable' : 'Reconciling';
  }

  get assignorName(): string {
    const allowed: readonly string[] = this.host.settings['group.consumer.assignors'];
    const wishes = [...this.members.values()].flatMap(({ assignor }) => assignor ?? []);
    return mostVoted(wishes.filter((name) => allowed.includes(name))) ?? allowed[0] ?? 'uniform';
  }

  header(): Header {
    const { kind, epoch, horizon } = this;
    return { kind, epoch, horizon, protocolType: CONSUMER_PROTOCOL_TYPE, changedMs: this.host.clock.now() };
  }

  subscribedTopics(): ReadonlySet<string> {
    return new Set([...this.members.values()].flatMap((member) => this.topicNamesOf(member)));
  }

  isReconciled(member: Consumer): boolean {
    return member.epoch === this.epoch && member.revoking.length === 0 && isSameList(member.assigned, member.target);
  }

  checkCommit(request: CommitRequest): void {
    const member = this.identify(request.memberId, null);
    const inTransaction = 'producerId' in request;
    if (!inTransaction && member.classic === null && request.version < FIRST_COMMIT_WITH_EPOCH) {
      throw new Refusal(ErrorCode.unsupportedVersion);
    }
    if (request.generation === member.epoch || this.hasOwnedSince(member, request)) return;
    throw new Refusal(
      inTransaction || member.classic !== null ? ErrorCode.illegalGeneration : ErrorCode.staleMemberEpoch,
    );
  }

  /** Refuses to work from a view that lacks partitions which an earlier coordinator has handed out. */
  requireCurrentView(memberId: string): void {
    if (this.host.view.counters.nextGroup >= this.horizon) return;
    // The delay is not the member's, so its timeouts start again.
    const member = this.members.get(memberId);
    if (member !== undefined) this.keepAlive(member);
    if (member?.overdue.isSet) member.overdue.set(member.rebalanceTimeoutMs);
    throw new Refusal(ErrorCode.coordinatorLoadInProgress);
  }

  requireSeat(): void {
    const limit = this.host.settings['group.consumer.max.size'];
    if (this.members.size >= limit)
      throw new Refusal(ErrorCode.groupMaxSizeReached, `The group has its limit of ${limit} members.`);
  }

  enrol(record: ConsumerRecord): Consumer {
    const timeout = (): Deadline => this.deadline(() => this.evict(member));
    const member: Consumer = { ...record, session: timeout(), overdue: timeout() };
    this.add(member);
    this.hold(member, member.assigned, member.revoking);
    this.keepAlive(member);
    if (member.revoking.length > 0) member.overdue.set(member.rebalanceTimeoutMs);
    return member;
  }

  keepAlive(member: Consumer): void {
    member.session.set(member.classic?.sessionTimeoutMs ?? this.host.settings['group.consumer.session.timeout.ms']);
  }

  /** Sets what the member has, and what it has yet to give up. */
  hold(member: Consumer, assigned: number[], revoking: number[]): void {
    this.disown(member);
    Object.assign(member, { assigned, revoking });
    for (const partition of [...assigned, ...revoking]) this.owners.set(partition, member);
    this.touch(member);
  }

  evict(member: Consumer): void {
    this.remove(member);
    this.raiseEpoch();
  }

  raiseEpoch(): void {
    if (!this.isAssigning) this.epoch++;
    this.isAssigning = true;
    this.hasChanged = true;
  }

  /** Brings the targets up to date. A run of departures costs one assignment, at the next heartbeat. */
  assign(): void {
    if (!this.isAssigning && !this.isStale) return;
    const { view } = this.host;
    const members = [...this.members.values()];
    const subscribers = members.map((member) => ({
      name: member.instanceId ?? member.id,
      topics: this.topicNamesOf(member).flatMap((name): Topic | [] => view.topic(name) ?? []),
      previous: member.target,
    }));
    const shares = (this.assignorName === 'range' ? range : uniform)(subscribers);
    for (const [index, member] of members.entries()) {
      const target = sorted((shares[index] ?? []).map(({ group }) => group));
      if (isSameList(target, member.target)) continue;
      this.raiseEpoch();
      this.touch(Object.assign(member, { target }));
      this.horizon = view.counters.nextGroup;
    }
    this.isAssigning = false;
    this.isStale = false;
  }

  onTopicsChanged(names: ReadonlySet<string>): void {
    this.isStale ||= [...this.members.values()].some((member) =>
      this.topicNamesOf(member).some((name) => names.has(name)),
    );
  }

  protected override release(member: Consumer): void {
    super.release(member);
    member.overdue.clear();
    this.disown(member);
  }

  protected override takePatterns(): PatternMatches[] | null {
    return this.patterns.takeChanges(this.members.values());
  }

  private disown({ assigned, revoking }: Consumer): void {
    for (const partition of [...assigned, ...revoking]) this.owners.delete(partition);
  }

  private topicNamesOf({ topics, pattern }: Consumer): readonly string[] {
    return pattern === null ? topics : [...topics, ...this.patterns.topicsOf(pattern)];
  }

  /** A commit can be overtaken by a heartbeat. It is as good as a current one if its partitions never moved. */
  private hasOwnedSince(member: Consumer, { generation, topics }: CommitRequest): boolean {
    if (generation < member.gainedEpoch || generation > member.epoch) return false;
    return topics.every(({ name, partitions }) => {
      const topic = this.host.view.topic(name);
      return partitions.every(
        ({ partitionIndex }) => this.owners.get(topic?.partitions[partitionIndex]?.group ?? -1) === member,
      );
    });
  }
}
