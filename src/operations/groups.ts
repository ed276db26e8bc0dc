import type { Client } from '../../ipc/client/client.js';
import { check, firstError, KafkaError } from '../../ipc/client/errors.js';
import { OperatorError } from '../../ipc/errors.js';
import { ConsumerGroupDescribe } from '../../ipc/kafka/apis/consumer-group-describe.js';
import { DeleteGroups } from '../../ipc/kafka/apis/delete-groups.js';
import { DescribeGroups } from '../../ipc/kafka/apis/describe-groups.js';
import { ListGroups } from '../../ipc/kafka/apis/list-groups.js';
import { OffsetCommit } from '../../ipc/kafka/apis/offset-commit.js';
import { OffsetFetch } from '../../ipc/kafka/apis/offset-fetch.js';
import { CONSUMER_PROTOCOL_TYPE, ConsumerProtocolAssignment } from '../../ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { locate, type Position } from './positions.js';
import { byName, describePartitions, type PartitionDescription } from './topics.js';

const LAST_SINGLE_GROUP_VERSION = 7;

export interface GroupSummary {
  readonly name: string;
  readonly state: string;
  /** "classic" or "consumer". */
  readonly protocol: string;
}

export interface GroupMember {
  readonly id: string;
  readonly clientId: string;
  readonly host: string;
  readonly assignment: readonly { readonly topic: string; readonly partitions: readonly number[] }[];
}

export interface GroupProgress {
  readonly topic: string;
  readonly partition: number;
  /** Each is null where it is not known: nothing was committed, the partition has no leader, or nobody reads it. */
  readonly committed: number | null;
  readonly end: number | null;
  readonly lag: number | null;
  readonly member: string | null;
}

export interface GroupDescription extends GroupSummary {
  readonly lag: number;
  readonly members: readonly GroupMember[];
  readonly partitions: readonly GroupProgress[];
}

export async function listGroups(client: Client): Promise<GroupSummary[]> {
  // A node that has just died is soon left out of the list, so each attempt asks for that again.
  const responses = await client.retry(async () => {
    const { brokers } = await client.metadata([]);
    return check(
      await Promise.all(brokers.map(async ({ nodeId }) => (await client.node(nodeId)).call(ListGroups, {}))),
    );
  });
  return responses
    .flatMap(({ groups }) => groups)
    .map(({ groupId, groupState, groupType }) => ({
      name: groupId,
      state: groupState,
      protocol: groupType || 'classic',
    }))
    .sort(byName);
}

type Membership = GroupSummary & { members: GroupMember[] };

/** Null unless the group uses the protocol of Kafka 4. */
async function consumerMembership(client: Client, name: string): Promise<Membership | null> {
  if (!(await client.anyNode()).supports(ConsumerGroupDescribe)) return null;
  const { groups } = await client.callCoordinator('group', name, ConsumerGroupDescribe, { groupIds: [name] });
  const code = firstError(groups)?.code;
  if (code === ErrorCode.groupIdNotFound || code === ErrorCode.unsupportedVersion) return null;
  const members = check(groups).flatMap((group) => group.members);
  return {
    ...{ name, state: groups[0]?.groupState ?? '', protocol: 'consumer' },
    members: members.map(({ memberId, clientId, clientHost, assignment }) => ({
      ...{ id: memberId, clientId, host: clientHost },
      assignment: assignment.topicPartitions.map(({ topicName, partitions }) => ({ topic: topicName, partitions })),
    })),
  };
}

async function classicMembership(client: Client, name: string): Promise<Membership | null> {
  const { groups } = await client.callCoordinator('group', name, DescribeGroups, { groups: [name] });
  const [group] = groups;
  if (group === undefined || group.errorCode === ErrorCode.groupIdNotFound) return null;
  if (check(group).groupState === 'Dead') return null;
  const members = group.members.map(({ memberId, clientId, clientHost, memberAssignment }) => {
    const isConsumer = group.protocolType === CONSUMER_PROTOCOL_TYPE;
    const assignment = (isConsumer && ConsumerProtocolAssignment.parse(memberAssignment)?.assignedPartitions) || [];
    return { id: memberId, clientId, host: clientHost, assignment };
  });
  return { name, state: group.groupState, protocol: 'classic', members };
}

async function membership(client: Client, name: string): Promise<Membership | null> {
  return (await consumerMembership(client, name)) ?? classicMembership(client, name);
}

/** By topic, then by partition. */
async function committedOffsets(client: Client, groupId: string): Promise<Map<string, Map<number, number>>> {
  const { topics } = await client.retry(async () =>
    check(await (await client.coordinator('group', groupId)).call(OffsetFetch, { groupId }, LAST_SINGLE_GROUP_VERSION)),
  );
  return new Map(
    topics.map(({ name, partitions }) => {
      const committed = partitions.filter(({ committedOffset }) => committedOffset >= 0);
      return [name, new Map(committed.map(({ partitionIndex, committedOffset }) => [partitionIndex, committedOffset]))];
    }),
  );
}

/** A group may outlive its topics, or read some that the caller may not see. */
async function partitionsIfVisible(client: Client, topic: string): Promise<PartitionDescription[]> {
  const hidden: number[] = [ErrorCode.unknownTopicOrPartition, ErrorCode.topicAuthorizationFailed];
  try {
    return await describePartitions(client, topic);
  } catch (error) {
    if (error instanceof KafkaError && hidden.includes(error.code)) return [];
    throw error;
  }
}

export async function describeGroup(client: Client, name: string): Promise<GroupDescription> {
  const group = await membership(client, name);
  if (group === null) throw new KafkaError(ErrorCode.groupIdNotFound, `group "${name}"`);
  const offsets = await committedOffsets(client, name);
  const readers = new Map<string, Map<number, string>>();
  for (const { id, assignment } of group.members) {
    for (const { topic, partitions } of assignment) {
      const ofTopic = readers.get(topic) ?? new Map<number, string>();
      for (const partition of partitions) ofTopic.set(partition, id);
      readers.set(topic, ofTopic);
    }
  }
  const progressOf = async (topic: string): Promise<GroupProgress[]> => {
    const described = await partitionsIfVisible(client, topic);
    const indexes = new Set([...(offsets.get(topic)?.keys() ?? []), ...(readers.get(topic)?.keys() ?? [])]);
    return [...indexes]
      .sort((a, b) => a - b)
      .map((partition) => {
        const [committed, end] = [offsets.get(topic)?.get(partition) ?? null, described[partition]?.end ?? null];
        const lag = committed === null || end === null ? null : Math.max(0, end - committed);
        return { topic, partition, committed, end, lag, member: readers.get(topic)?.get(partition) ?? null };
      });
  };
  const topics = [...new Set([...offsets.keys(), ...readers.keys()])].sort();
  const partitions = (await Promise.all(topics.map(progressOf))).flat();
  return { ...group, lag: partitions.reduce((sum, { lag }) => sum + (lag ?? 0), 0), partitions };
}

export interface Reset {
  /** Those for which the group has offsets, if left out. */
  readonly topics?: readonly string[];
  readonly partitions?: readonly number[];
  readonly dryRun?: boolean;
}

export interface MovedOffset {
  readonly topic: string;
  readonly partition: number;
  readonly from: number | null;
  readonly to: number;
}

/** Moves the offsets of a group without members, in one commit. The group need not exist yet. */
export async function resetGroup(client: Client, name: string, to: Position, reset: Reset): Promise<MovedOffset[]> {
  const memberCount = (await membership(client, name))?.members.length ?? 0;
  if (memberCount > 0 && !reset.dryRun) {
    throw new OperatorError(`group "${name}" has ${memberCount} active members; stop them, then reset it`);
  }
  const offsets = await committedOffsets(client, name);
  const names = reset.topics ?? [...offsets.keys()].sort();
  if (names.length === 0) throw new OperatorError(`group "${name}" has no offsets; name the topics to set them for`);

  const moved: MovedOffset[] = [];
  const topics = [];
  for (const topic of names) {
    const places = await locate(client, topic, to, { partitions: reset.partitions });
    for (const { partition, offset } of places) {
      moved.push({ topic, partition, from: offsets.get(topic)?.get(partition) ?? null, to: offset });
    }
    const partitions = places.map(({ partition, offset }) => ({ partitionIndex: partition, committedOffset: offset }));
    topics.push({ name: topic, topicId: (await client.topic(topic)).topicId, partitions });
  }
  if (!reset.dryRun) check(await client.callCoordinator('group', name, OffsetCommit, { groupId: name, topics }));
  return moved;
}

export async function deleteGroup(client: Client, name: string): Promise<void> {
  const error = firstError(await client.callCoordinator('group', name, DeleteGroups, { groupsNames: [name] }));
  if (error === null) return;
  const advice = error.code === ErrorCode.nonEmptyGroup ? ' has active members; stop them first' : '';
  throw new KafkaError(error.code, `group "${name}"${advice}`);
}
