import type { Clock } from '../../ipc/clock.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { BrokerSettings } from '../../ipc/settings/broker.js';
import type { CommitInTransaction, CommitOffsets, Taken } from '../messages/groups.js';
import { Deadline } from './deadline.js';
import type { PatientClock } from './patient-clock.js';
import { Refusal } from './refusal.js';
import type { Command, Header, MemberRecord, PatternMatches } from './state/records.js';

/** Member ids start with the client's id, which can be as long as any string may be. */
const ID_PREFIX_LENGTH = 200;

/** What a group needs of its coordinator. */
export interface GroupHost {
  readonly clock: Clock;
  readonly patientClock: PatientClock;
  readonly random: () => number;
  readonly settings: BrokerSettings;
  readonly view: ClusterView;
  /** An estimate of what groups hold that is not in the log. It counts toward the same limit. */
  unstoredBytes: number;
  /** Refuses to let the stored state grow past its limit. */
  requireRoom(bytes: number): void;
  /** Stores what a timeout has changed in the group. */
  settle(groupId: string): void;
}

export type CommitRequest = Taken<typeof CommitOffsets | typeof CommitInTransaction>;

export type Live<Record extends MemberRecord> = Record & { readonly session: Deadline };

/**
 * A group as its leader sees it, ahead of the log. Changes are noted as they are made, and `takeChanges` turns them
 * into one command. No client is answered before that command is applied.
 */
export abstract class Group<Member extends Live<MemberRecord>> {
  readonly members = new Map<string, Member>();
  /** By instance id. */
  readonly statics = new Map<string, Member>();
  /** Rises with each operation, so that the coordinator can tell when a group has been left alone. */
  revision = 0;
  hasChanged = false;
  private readonly touched = new Set<Member>();
  private readonly removed = new Set<string>();

  constructor(
    readonly host: GroupHost,
    readonly id: string,
    public epoch: number,
  ) {}

  /** Under Kafka's name for it. */
  abstract get state(): string;
  abstract header(): Header;
  /** Null if it cannot be told which topics the members read. */
  abstract subscribedTopics(): ReadonlySet<string> | null;
  abstract checkCommit(request: CommitRequest): void;
  /** Takes out a member that has left or timed out. */
  abstract evict(member: Member): void;

  /** Whether the log, once it has caught up, says all that there is to know. */
  get isIdle(): boolean {
    return this.members.size === 0;
  }

  newMemberId(prefix: string): string {
    const word = (): string =>
      Math.floor(this.host.random() * 2 ** 32)
        .toString(16)
        .padStart(8, '0');
    return `${prefix.slice(0, ID_PREFIX_LENGTH)}-${word()}${word()}${word()}${word()}`;
  }

  /** The member that a request of the classic protocol claims to be. */
  identify(memberId: string, instanceId: string | null): Member {
    const member = instanceId === null ? this.members.get(memberId) : this.statics.get(instanceId);
    if (member === undefined) throw new Refusal(ErrorCode.unknownMemberId, 'The group has no such member.');
    if (member.id !== memberId) throw new Refusal(ErrorCode.fencedInstanceId, 'Another member has this instance id.');
    return member;
  }

  deadline(action: () => void): Deadline {
    return new Deadline(this.host.patientClock, () => {
      action();
      this.host.settle(this.id);
    });
  }

  touch(member: Member): void {
    this.touched.add(member);
    this.hasChanged = true;
  }

  add(member: Member): void {
    this.members.set(member.id, member);
    if (member.instanceId !== null) this.statics.set(member.instanceId, member);
    this.touch(member);
  }

  remove(member: Member): void {
    this.release(member);
    this.members.delete(member.id);
    if (member.instanceId !== null) this.statics.delete(member.instanceId);
    this.touched.delete(member);
    this.removed.add(member.id);
    this.hasChanged = true;
  }

  takeChanges(): Command | null {
    if (!this.hasChanged) return null;
    const changes = { members: [...this.touched], removed: [...this.removed], patterns: this.takePatterns() };
    this.forgetChanges();
    return { kind: 'membership', groupId: this.id, header: this.header(), ...changes };
  }

  /** For a group that was built from the log, which therefore has it all. */
  forgetChanges(): void {
    this.touched.clear();
    this.removed.clear();
    this.hasChanged = false;
  }

  /** Stops every timer. */
  close(): void {
    for (const member of this.members.values()) this.release(member);
  }

  protected release(member: Member): void {
    member.session.clear();
  }

  protected takePatterns(): PatternMatches[] | null {
    return null;
  }
}
