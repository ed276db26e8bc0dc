import type { Clock } from '../../ipc/clock.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { BrokerSettings } from '../../ipc/settings/broker.js';
import { ClassicGroup } from './classic/group.js';
import { ConsumerGroup } from './consumer/group.js';
import type { GroupHost } from './group.js';
import { downgrade } from './migration.js';
import type { PatientClock } from './patient-clock.js';
import { Refusal } from './refusal.js';
import type { GroupsMachine, GroupsState } from './state/machine.js';
import type { Command } from './state/records.js';
import type { StoredGroup } from './state/stored-group.js';
import { Writes } from './writes.js';

export type AnyGroup = ClassicGroup | ConsumerGroup;

export type Surroundings = Pick<GroupHost, 'clock' | 'random' | 'settings' | 'view'>;

function resume(host: GroupHost, { id, header, members, patterns }: StoredGroup): AnyGroup {
  const records = [...members.values()];
  let group: AnyGroup;
  if (header.kind === 'classic') {
    group = ClassicGroup.resume(
      host,
      id,
      header,
      records.filter((record) => record.kind === 'classic'),
    );
  } else {
    group = new ConsumerGroup(host, id, header.epoch);
    group.horizon = header.horizon;
    group.patterns.restore(patterns);
    for (const record of records) if (record.kind === 'consumer') group.enrol(record);
  }
  group.forgetChanges();
  return group;
}

/**
 * Serves the groups of one partition of __consumer_offsets, for one unbroken stretch of leading it. Groups with
 * members are held live, ahead of the log, so that requests pipeline. The rest are read from the replicated state.
 */
export class Coordinator implements GroupHost {
  readonly clock: Clock;
  readonly random: () => number;
  readonly settings: BrokerSettings;
  readonly view: ClusterView;
  readonly writes: Writes;
  readonly live = new Map<string, AnyGroup>();
  unstoredBytes = 0;
  isClosed = false;
  /** Questions to transaction coordinators. A marker that comes meanwhile may end the transaction asked about. */
  readonly verifications = new Set<{ readonly producerId: number; isOutdated: boolean }>();
  /** Whether the log has caught up with the live groups as they are now. False means that it never will. */
  private caughtUp = Promise.resolve(true);

  constructor(
    { clock, random, settings, view }: Surroundings,
    private readonly machine: GroupsMachine,
    readonly confirmLeadership: () => Promise<boolean>,
    /** A change was too large for the log, which therefore cannot catch up. It must close this coordinator at once. */
    onDiverged: () => void,
  ) {
    this.clock = clock;
    this.random = random;
    this.settings = settings;
    this.view = view;
    this.writes = new Writes(machine, clock, settings['offsets.commit.timeout.ms'], onDiverged);
    for (const stored of this.state.groups.values())
      if (stored.members.size > 0) this.live.set(stored.id, resume(this, stored));
  }

  get patientClock(): PatientClock {
    return this.writes.patientClock;
  }

  get state(): GroupsState {
    return this.machine.state;
  }

  /** A group that is not live has no members, and costs nothing to drop again. */
  find(groupId: string): AnyGroup | undefined {
    const stored = this.state.groups.get(groupId);
    return this.live.get(groupId) ?? (stored === undefined ? undefined : resume(this, stored));
  }

  exists(groupId: string): boolean {
    return this.live.has(groupId) || this.state.groups.has(groupId);
  }

  hasRoomForGroup(): boolean {
    return Math.max(this.state.groups.size, this.live.size) < this.settings['group.coordinator.max.groups'];
  }

  hasRoom(bytes: number): boolean {
    return bytes <= 0 || this.state.bytes + this.unstoredBytes + bytes <= this.settings['group.coordinator.max.bytes'];
  }

  requireRoom(bytes: number): void {
    if (!this.hasRoom(bytes))
      throw new Refusal(ErrorCode.groupMaxSizeReached, 'The coordinator has reached group.coordinator.max.bytes.');
    if (bytes > 0) void this.countUntilStored(bytes);
  }

  /**
   * Runs `operation` on a group that is live, or that takes the place of the live one unless the operation is refused.
   * The result or the refusal is held back until the log has all that led to it.
   */
  async run<G extends AnyGroup, Result>(group: G, operation: (group: G) => Result | Promise<Result>): Promise<Result> {
    try {
      return await this.attempt(group, operation);
    } finally {
      await this.whenCaughtUp();
    }
  }

  async whenCaughtUp(): Promise<void> {
    if (!(await this.caughtUp)) throw new Refusal(ErrorCode.notCoordinator);
  }

  settle(groupId: string): void {
    let group = this.live.get(groupId);
    if (group === undefined) return;
    const classic = group.kind === 'consumer' && group.hasChanged ? downgrade(group) : null;
    if (classic !== null) group = this.adopt(classic);
    const changes = group.takeChanges();
    if (changes !== null) this.write(changes);

    const settled = group;
    const revision = ++group.revision;
    if (!group.isIdle) return;
    void this.caughtUp.then(() => {
      if (this.live.get(groupId) === settled && settled.revision === revision) this.live.delete(groupId);
    });
  }

  /** For a change that later answers depend on. `whenCaughtUp` tells how it went. */
  write(command: Command): void {
    this.caughtUp = this.writes.awaitEnd(command);
  }

  close(): void {
    this.isClosed = true;
    this.caughtUp = Promise.resolve(false);
    for (const group of this.live.values()) group.close();
    this.live.clear();
    this.writes.close();
  }

  private async countUntilStored(bytes: number): Promise<void> {
    this.unstoredBytes += bytes;
    // The operation that asked for room has yet to write.
    await Promise.resolve();
    await this.caughtUp;
    this.unstoredBytes -= bytes;
  }

  private attempt<G extends AnyGroup, Result>(group: G, operation: (group: G) => Result): Result {
    try {
      const result = operation(group);
      this.settle(this.adopt(group).id);
      return result;
    } catch (error) {
      if (this.live.get(group.id) !== group) group.close();
      throw error;
    }
  }

  private adopt(group: AnyGroup): AnyGroup {
    const old = this.live.get(group.id);
    this.live.set(group.id, group);
    if (old === undefined || old === group) return group;
    // Those who wait in the old group are sent round again, to find the new one.
    if (old.kind === 'classic')
      for (const member of old.members.values()) old.interrupt(member, ErrorCode.rebalanceInProgress);
    old.close();
    return group;
  }
}
