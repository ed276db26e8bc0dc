import { EMPTY } from '../../../ipc/codec/bytes.js';
import type { ResponseOf } from '../../../ipc/kafka/api.js';
import type { JoinGroup } from '../../../ipc/kafka/apis/join-group.js';
import type { SyncGroup } from '../../../ipc/kafka/apis/sync-group.js';
import { CONSUMER_PROTOCOL_TYPE } from '../../../ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Deadline } from '../deadline.js';
import { type CommitRequest, Group, type GroupHost, type Live } from '../group.js';
import { Refusal } from '../refusal.js';
import type { ClassicRecord, Header } from '../state/records.js';
import { metadataFor, selectProtocol, subscriptionOf } from './protocols.js';

export type JoinResponse = ResponseOf<typeof JoinGroup>;
export type SyncResponse = ResponseOf<typeof SyncGroup>;

export interface ClassicMember extends Live<ClassicRecord> {
  /** Answers the request that it is waiting in. Its session cannot end meanwhile. */
  joining: ((response: JoinResponse) => void) | null;
  syncing: ((response: SyncResponse) => void) | null;
  hasSynced: boolean;
}

const SHORTEST_PHASE_MS = 100;
/** Roughly, with its timer. */
const OFFERED_ID_BYTES = 1024;

type Phase = 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable';

/** A group whose members join together, and whose leading member assigns the work. */
export class ClassicGroup extends Group<ClassicMember> {
  readonly kind = 'classic';
  phase: Phase = 'Empty';
  protocolType: string | null = null;
  protocolName: string | null = null;
  leaderId: string | null = null;
  /** Ids that were offered to clients which have yet to join with them. */
  readonly offeredIds = new Map<string, Deadline>();
  /** How many members offer each protocol, so that a join need not ask them all. */
  private readonly offers = new Map<string, number>();
  private readonly phaseEnd = this.deadline(() => this.endPhase());
  /** A new group's wait for more members. */
  private readonly gathering = this.deadline(() => this.completeJoinIfReady());

  /** Takes up where the log, or the other protocol, left off. A rebalance that was under way starts again. */
  static resume(
    host: GroupHost,
    id: string,
    header: Extract<Header, { kind: 'classic' }>,
    members: readonly ClassicRecord[],
  ): ClassicGroup {
    const group = new ClassicGroup(host, id, header.epoch);
    group.protocolType = header.protocolType;
    group.protocolName = header.protocolName;
    group.leaderId = header.leaderId;
    for (const record of members) group.keepAlive(group.enrol(record));
    if (members.length === 0) return group;
    group.phase = 'Stable';
    if (header.rebalancing) group.prepareRebalance();
    return group;
  }

  get state(): Phase {
    return this.phase;
  }

  override get isIdle(): boolean {
    return this.members.size === 0 && this.offeredIds.size === 0;
  }

  header(): Header {
    const { kind, epoch, protocolType, protocolName, leaderId } = this;
    const rebalancing = this.phase !== 'Stable';
    return { kind, epoch, protocolType, protocolName, leaderId, rebalancing, changedMs: this.host.clock.now() };
  }

  subscribedTopics(): ReadonlySet<string> | null {
    const topics = new Set<string>();
    for (const { protocols } of this.members.values()) {
      const subscription =
        this.protocolType === CONSUMER_PROTOCOL_TYPE ? subscriptionOf(protocols, this.protocolName) : null;
      if (subscription === null) return null;
      for (const topic of subscription.topics) topics.add(topic);
    }
    return topics;
  }

  checkCommit(request: CommitRequest): void {
    const member = this.identify(request.memberId, request.instanceId);
    this.checkGeneration(request.generation);
    if ('producerId' in request) return;
    if (this.phase === 'CompletingRebalance') throw new Refusal(ErrorCode.rebalanceInProgress);
    this.keepAlive(member);
  }

  checkGeneration(generation: number): void {
    if (generation !== this.epoch) throw new Refusal(ErrorCode.illegalGeneration);
  }

  enrol(record: ClassicRecord): ClassicMember {
    const session = this.deadline(() => {
      if (member.joining === null && member.syncing === null) this.evict(member);
    });
    const member: ClassicMember = { ...record, session, joining: null, syncing: null, hasSynced: false };
    this.add(member);
    this.countOffers(member, 1);
    return member;
  }

  update(member: ClassicMember, record: ClassicRecord): void {
    this.countOffers(member, -1);
    this.touch(Object.assign(member, record, { instanceId: member.instanceId }));
    this.countOffers(member, 1);
  }

  override remove(member: ClassicMember): void {
    this.countOffers(member, -1);
    super.remove(member);
  }

  isOfferedByAll(name: string, except: ClassicMember | undefined): boolean {
    const isExcused = except !== undefined && metadataFor(except.protocols, name) === undefined;
    return (this.offers.get(name) ?? 0) + Number(isExcused) === this.members.size;
  }

  offerId(memberId: string, timeoutMs: number): void {
    const expiry = this.deadline(() => {
      this.withdrawId(memberId);
      this.completeJoinIfReady();
    });
    expiry.set(timeoutMs);
    this.offeredIds.set(memberId, expiry);
    this.host.unstoredBytes += OFFERED_ID_BYTES;
  }

  withdrawId(memberId: string): boolean {
    const expiry = this.offeredIds.get(memberId);
    if (expiry === undefined) return false;
    expiry.clear();
    this.host.unstoredBytes -= OFFERED_ID_BYTES;
    return this.offeredIds.delete(memberId);
  }

  keepAlive(member: ClassicMember): void {
    member.session.set(member.sessionTimeoutMs);
  }

  /** Ends whatever the member is waiting in. */
  interrupt(member: ClassicMember, errorCode: ErrorCode): void {
    member.joining?.({ errorCode, memberId: member.id });
    member.syncing?.({ errorCode });
    member.joining = null;
    member.syncing = null;
  }

  evict(member: ClassicMember): void {
    this.interrupt(member, ErrorCode.unknownMemberId);
    this.remove(member);
    this.prepareRebalance();
    this.completeJoinIfReady();
  }

  prepareRebalance(): void {
    if (this.phase === 'PreparingRebalance') return;
    const delayMs = this.host.settings['group.initial.rebalance.delay.ms'];
    if (this.phase === 'Empty' && delayMs > 0) this.gathering.set(delayMs);
    for (const member of this.members.values()) {
      if (member.syncing === null) continue;
      this.interrupt(member, ErrorCode.rebalanceInProgress);
      this.keepAlive(member);
    }
    this.enter('PreparingRebalance');
  }

  /** Each arrival at a new group suggests that more are coming. The rebalance timeout still holds. */
  extendGathering(): void {
    if (this.gathering.isSet) this.gathering.set(this.host.settings['group.initial.rebalance.delay.ms']);
  }

  completeJoinIfReady(): void {
    if (this.phase !== 'PreparingRebalance') return;
    if (this.members.size > 0 && (this.gathering.isSet || this.offeredIds.size > 0)) return;
    for (const member of this.members.values()) if (member.joining === null) return;
    this.completeJoin();
  }

  selectProtocol(): string | null {
    return selectProtocol([...this.members.values()].map(({ protocols }) => protocols));
  }

  joinResponse(member: ClassicMember): JoinResponse {
    const { epoch: generationId, protocolType, protocolName, leaderId } = this;
    const members = (member.id === leaderId ? [...this.members.values()] : []).map(({ id, instanceId, protocols }) => ({
      memberId: id,
      groupInstanceId: instanceId,
      metadata: metadataFor(protocols, protocolName) ?? EMPTY,
    }));
    return { generationId, protocolType, protocolName, leader: leaderId ?? '', memberId: member.id, members };
  }

  override close(): void {
    for (const member of this.members.values()) this.interrupt(member, ErrorCode.notCoordinator);
    for (const memberId of this.offeredIds.keys()) this.withdrawId(memberId);
    this.phaseEnd.clear();
    this.gathering.clear();
    super.close();
  }

  private countOffers({ protocols }: ClassicMember, change: 1 | -1): void {
    for (const name of new Set(protocols.map((protocol) => protocol.name))) {
      const count = (this.offers.get(name) ?? 0) + change;
      if (count === 0) this.offers.delete(name);
      else this.offers.set(name, count);
    }
  }

  private enter(phase: Phase): void {
    this.phase = phase;
    this.hasChanged = true;
    if (phase === 'Empty') this.phaseEnd.clear();
    else this.limitPhase();
  }

  private limitPhase(): void {
    const members = [...this.members.values()];
    this.phaseEnd.set(members.reduce((ms, member) => Math.max(ms, member.rebalanceTimeoutMs), SHORTEST_PHASE_MS));
  }

  /** Time is up for joining, or for fetching the assignment. */
  private endPhase(): void {
    if (this.phase === 'PreparingRebalance') this.completeJoin();
    else for (const member of [...this.members.values()]) if (!member.hasSynced) this.evict(member);
  }

  private completeJoin(): void {
    this.gathering.clear();
    const joined: ClassicMember[] = [];
    for (const member of this.members.values()) {
      if (member.joining !== null) joined.push(member);
      // A static member that is absent keeps its place until its session ends.
      else if (member.instanceId === null) this.remove(member);
    }
    const leader = joined.find(({ id }) => id === this.leaderId) ?? joined[0];
    if (leader === undefined && this.members.size > 0) {
      // Only absent static members are left, and none of them can lead.
      this.limitPhase();
      return;
    }

    this.epoch++;
    this.leaderId = leader?.id ?? null;
    this.protocolName = this.selectProtocol();
    this.enter(leader === undefined ? 'Empty' : 'CompletingRebalance');
    for (const member of this.members.values()) member.hasSynced = member.joining === null;
    for (const member of joined) {
      member.joining?.(this.joinResponse(member));
      member.joining = null;
      this.keepAlive(member);
    }
  }
}
