/** Turns a live group of one protocol into one of the other, with every member keeping its partitions. */
import { CONSUMER_PROTOCOL_TYPE, ConsumerProtocolAssignment } from '../../ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { ClassicGroup, type ClassicMember } from './classic/group.js';
import { selectProtocol, subscriptionOf } from './classic/protocols.js';
import { classicProfile } from './consumer/classic-members.js';
import { ConsumerGroup } from './consumer/group.js';
import { fromNames, sorted, toClassicAssignment } from './consumer/partitions.js';
import type { GroupHost } from './group.js';
import { Refusal } from './refusal.js';
import type { ClassicRecord, ConsumerRecord, MemberRecord } from './state/records.js';
import { memberBytes } from './state/stored-group.js';

function allows({ settings }: GroupHost, direction: 'upgrade' | 'downgrade'): boolean {
  return ['bidirectional', direction].includes(settings['group.consumer.migration.policy']);
}

function cannotUpgrade(reason: string): Refusal {
  return new Refusal(
    ErrorCode.groupIdNotFound,
    `The group cannot move to the consumer protocol while it has members: ${reason}.`,
  );
}

/** Those of `partitions` that nobody has taken yet. */
function claim(taken: Set<number>, partitions: ReadonlySet<number>): number[] {
  const free = sorted(partitions).filter((partition) => !taken.has(partition));
  for (const partition of free) taken.add(partition);
  return free;
}

function convertMember(group: ClassicGroup, member: ClassicMember, taken: Set<number>): ConsumerRecord {
  const subscription = subscriptionOf(member.protocols, group.protocolName);
  const assignment =
    member.assignment.length === 0
      ? { assignedPartitions: [], userData: null }
      : ConsumerProtocolAssignment.parse(member.assignment);
  if (subscription === null || assignment === null) throw cannotUpgrade('they are not ordinary consumers');
  if (assignment.userData?.length) throw cannotUpgrade('their assignor passes them data of its own');
  const assigned = claim(taken, fromNames(group.host.view, assignment.assignedPartitions));
  const { epoch } = group;
  const progress = { epoch, previousEpoch: epoch, gainedEpoch: epoch, target: assigned, assigned, revoking: [] };
  return { kind: 'consumer', ...classicProfile(member, subscription), ...progress };
}

function totalBytes(records: readonly MemberRecord[]): number {
  return records.reduce((sum, record) => sum + memberBytes(record), 0);
}

/** Leaves `group` as it is. */
export function upgrade(group: ClassicGroup): ConsumerGroup {
  const { host, members } = group;
  if (members.size > 0 && !allows(host, 'upgrade')) throw cannotUpgrade('group.consumer.migration.policy forbids it');
  if (members.size > 0 && group.protocolType !== CONSUMER_PROTOCOL_TYPE) throw cannotUpgrade('they are not consumers');
  const taken = new Set<number>();
  const records = [...members.values()].map((member) => convertMember(group, member, taken));
  // Between the two rounds of a cooperative rebalance, a member still reads partitions that are assigned to nobody.
  for (const record of records) {
    const owned = subscriptionOf(record.classic?.protocols ?? [], group.protocolName)?.ownedPartitions ?? [];
    record.revoking = claim(taken, fromNames(host.view, owned));
  }
  host.requireRoom(totalBytes(records) - totalBytes([...members.values()]));
  const upgraded = new ConsumerGroup(host, group.id, group.epoch);
  upgraded.horizon = host.view.counters.nextGroup;
  for (const record of records) upgraded.enrol(record);
  // Members that were in the middle of a rebalance must all come round again, whoever is joining.
  upgraded.raiseEpoch();
  return upgraded;
}

/** Null unless only classic members are left. They go through one rebalance, to choose a leader and an assignment. */
export function downgrade(group: ConsumerGroup): ClassicGroup | null {
  const { host } = group;
  if (!allows(host, 'downgrade') || group.members.size === 0 || group.members.size > host.settings['group.max.size'])
    return null;
  for (const { classic } of group.members.values()) if (classic === null) return null;

  const members = [...group.members.values()];
  const records = members.flatMap(
    ({ id, instanceId, clientId, clientHost, rebalanceTimeoutMs, classic, assigned }): ClassicRecord[] => {
      if (classic === null) return [];
      const assignment = toClassicAssignment(host.view, assigned, subscriptionOf(classic.protocols)?.version);
      return [{ kind: 'classic', id, instanceId, clientId, clientHost, rebalanceTimeoutMs, ...classic, assignment }];
    },
  );
  // The members' own epoch, so that those who have kept up can still commit before they rejoin.
  const epoch = members.reduce((highest, member) => Math.max(highest, member.epoch), 0);
  const protocolName = selectProtocol(records.map(({ protocols }) => protocols));
  const header = {
    epoch: Math.max(epoch, group.epoch - 1),
    protocolType: CONSUMER_PROTOCOL_TYPE,
    protocolName,
    leaderId: null,
    changedMs: 0,
  };
  return ClassicGroup.resume(host, group.id, { kind: 'classic', ...header, rebalancing: true }, records);
}
