/** How one member takes its place in a group on the consumer protocol, and moves toward its target. */
import type { ConsumerRecord } from '../state/records.js';
import { memberBytes } from '../state/stored-group.js';
import type { Consumer, ConsumerGroup } from './group.js';
import { isSameList } from './partitions.js';

/** What a member says of itself. */
export type Profile = Omit<
  ConsumerRecord,
  'kind' | 'epoch' | 'previousEpoch' | 'gainedEpoch' | 'target' | 'assigned' | 'revoking'
>;

const NEWCOMER = { kind: 'consumer', epoch: 0, previousEpoch: 0, gainedEpoch: 0 } as const;

export function topicList(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}

/** Adds a member, or updates `previous`, or puts a restarted static member in its place. */
export function admit(group: ConsumerGroup, previous: Consumer | undefined, profile: Profile): Consumer {
  if (previous === undefined) group.requireSeat();
  const record: ConsumerRecord = { ...NEWCOMER, target: [], assigned: [], revoking: [], ...previous, ...profile };
  group.host.requireRoom(memberBytes(record) - memberBytes(previous));

  const isUnchanged =
    previous?.pattern === record.pattern &&
    previous.assignor === record.assignor &&
    isSameList(previous.topics, record.topics);
  if (!isUnchanged) group.raiseEpoch();
  if (previous?.id === profile.id) {
    group.touch(Object.assign(previous, profile));
    return previous;
  }
  if (previous !== undefined) group.remove(previous);
  return group.enrol({ ...record, ...NEWCOMER });
}

function advance(member: Consumer, epoch: number): void {
  if (epoch === member.epoch) return;
  member.previousEpoch = member.epoch;
  member.epoch = epoch;
}

/** Whether a partition of the member's target has become free for it. */
export function canGain(group: ConsumerGroup, member: Consumer): boolean {
  return member.target.some((partition) => !group.owners.has(partition));
}

/**
 * Takes one step: first the member gives up what it is to lose, and only then does it get the group's epoch and
 * whatever of its target is free. `owned` is what it says that it has, or null if it has not said.
 */
export function reconcile(group: ConsumerGroup, member: Consumer, owned: ReadonlySet<number> | null): void {
  if (group.isReconciled(member)) return;
  // A client stops reporting a deleted topic's partitions whenever it likes, so those are not waited for.
  const mayHave = (partition: number): boolean => owned?.has(partition) ?? !group.host.view.isDeleted(partition);
  if (member.revoking.some(mayHave)) return;

  const target = new Set(member.target);
  const kept = member.assigned.filter((partition) => target.has(partition));
  const lost = member.assigned.filter((partition) => !target.has(partition));
  if (lost.some(mayHave)) {
    if (member.revoking.length > 0) advance(member, member.epoch + 1);
    group.hold(member, kept, lost);
    member.overdue.set(member.rebalanceTimeoutMs);
    return;
  }

  const isAvailable = (partition: number): boolean => (group.owners.get(partition) ?? member) === member;
  const assigned = member.target.filter(isAvailable);
  if (member.epoch === group.epoch && member.revoking.length === 0 && isSameList(assigned, member.assigned)) return;
  if (assigned.length > kept.length) member.gainedEpoch = group.epoch;
  advance(member, group.epoch);
  group.hold(member, assigned, []);
  member.overdue.clear();
}
