/** Describing, listing and deleting groups. */
import type { ResponseOf } from '../../ipc/kafka/api.js';
import type { ConsumerGroupDescribe } from '../../ipc/kafka/apis/consumer-group-describe.js';
import type { DescribeGroups } from '../../ipc/kafka/apis/describe-groups.js';
import type { ListGroups } from '../../ipc/kafka/apis/list-groups.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { metadataFor } from './classic/protocols.js';
import { toTopics } from './consumer/partitions.js';
import type { AnyGroup, Coordinator } from './coordinator.js';
import { Refusal } from './refusal.js';

const MemberType = { classic: 0, consumer: 1 } as const;

export function requireGroup(coordinator: Coordinator, groupId: string): AnyGroup {
  const group = coordinator.find(groupId);
  if (group === undefined) throw new Refusal(ErrorCode.groupIdNotFound, 'There is no such group.');
  return group;
}

export function describeClassic(coordinator: Coordinator, groupId: string): ResponseOf<typeof DescribeGroups> {
  const group = requireGroup(coordinator, groupId);
  if (group.kind !== 'classic') throw new Refusal(ErrorCode.groupIdNotFound, 'The group uses the consumer protocol.');
  const isStable = group.state === 'Stable';
  const members = [...group.members.values()].map(
    ({ id, instanceId, clientId, clientHost, protocols, assignment }) => ({
      memberId: id,
      groupInstanceId: instanceId,
      clientId,
      clientHost: `/${clientHost}`,
      ...(isStable && { memberMetadata: metadataFor(protocols, group.protocolName), memberAssignment: assignment }),
    }),
  );
  const protocolData = isStable ? (group.protocolName ?? '') : '';
  return {
    groups: [{ groupId, groupState: group.state, protocolType: group.protocolType ?? '', protocolData, members }],
  };
}

export function describeConsumers(coordinator: Coordinator, groupId: string): ResponseOf<typeof ConsumerGroupDescribe> {
  const group = requireGroup(coordinator, groupId);
  if (group.kind !== 'consumer') throw new Refusal(ErrorCode.groupIdNotFound, 'The group uses the classic protocol.');
  const members = [...group.members.values()].map((member) => ({
    memberId: member.id,
    instanceId: member.instanceId,
    rackId: member.rackId,
    memberEpoch: member.epoch,
    clientId: member.clientId,
    clientHost: `/${member.clientHost}`,
    subscribedTopicNames: member.topics,
    subscribedTopicRegex: member.pattern,
    assignment: { topicPartitions: toTopics(coordinator.view, member.assigned) },
    targetAssignment: { topicPartitions: toTopics(coordinator.view, member.target) },
    memberType: member.classic === null ? MemberType.consumer : MemberType.classic,
  }));
  const { state: groupState, epoch: groupEpoch, assignorName } = group;
  const assignmentEpoch = groupState === 'Assigning' ? groupEpoch - 1 : groupEpoch;
  return { groups: [{ groupId, groupState, groupEpoch, assignmentEpoch, assignorName, members }] };
}

export function listGroups({ state, live }: Coordinator): NonNullable<ResponseOf<typeof ListGroups>['groups']> {
  return [...state.groups.values()].map(({ id, header }) => ({
    groupId: id,
    protocolType: header.protocolType ?? '',
    groupState: live.get(id)?.state ?? 'Empty',
    groupType: header.kind,
  }));
}

export async function deleteGroup(coordinator: Coordinator, groupId: string): Promise<void> {
  if (requireGroup(coordinator, groupId).members.size > 0) throw new Refusal(ErrorCode.nonEmptyGroup);
  coordinator.write({ kind: 'groupRemoved', groupId });
  await coordinator.whenCaughtUp();
}
