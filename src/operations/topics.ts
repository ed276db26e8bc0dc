import type { Client, TopicMetadata } from '../../ipc/client/client.js';
import { check } from '../../ipc/client/errors.js';
import { awaitTopic } from '../../ipc/client/topics.js';
import { OperatorError } from '../../ipc/errors.js';
import { CreatePartitions } from '../../ipc/kafka/apis/create-partitions.js';
import { DeleteRecords } from '../../ipc/kafka/apis/delete-records.js';
import { DescribeConfigs } from '../../ipc/kafka/apis/describe-configs.js';
import { IncrementalAlterConfigs } from '../../ipc/kafka/apis/incremental-alter-configs.js';
import { extentsOf, locate, type Position } from './positions.js';

const TOPIC_RESOURCE = 2;
const SET_ON_TOPIC = 1;
const ConfigOperation = { set: 0, delete: 1 } as const;

export interface TopicSummary {
  readonly name: string;
  readonly partitions: number;
  readonly replicas: number;
  readonly internal: boolean;
}

export interface PartitionDescription {
  readonly partition: number;
  /** Null, like the offsets, while the partition has no leader. */
  readonly leader: number | null;
  readonly replicas: readonly number[];
  readonly inSync: readonly number[];
  readonly start: number | null;
  readonly end: number | null;
}

export interface TopicSetting {
  readonly name: string;
  readonly value: string | null;
  /** Set on this topic, as opposed to inherited from the broker. */
  readonly overridden: boolean;
}

export interface TopicDescription {
  readonly name: string;
  readonly id: string;
  readonly partitions: readonly PartitionDescription[];
  readonly settings: readonly TopicSetting[];
}

export function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}

export function summarize({ name, partitions, isInternal }: TopicMetadata): TopicSummary {
  const replicas = partitions[0]?.replicaNodes.length ?? 0;
  return { name, partitions: partitions.length, replicas, internal: isInternal };
}

export async function freshTopic(client: Client, name: string): Promise<TopicMetadata> {
  return client.retry(async () => {
    await client.metadata([name]);
    return client.topic(name);
  });
}

export async function listTopics(client: Client): Promise<TopicSummary[]> {
  const { topics } = await client.retry(() => client.metadata(null));
  return topics.map((topic) => summarize({ ...topic, name: topic.name ?? '' })).sort(byName);
}

export async function topicSettings(client: Client, name: string): Promise<TopicSetting[]> {
  const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: name }];
  const { results } = check(await client.call(DescribeConfigs, { resources }));
  return results
    .flatMap(({ configs }) => configs)
    .map(({ name, value, configSource }) => ({ name, value, overridden: configSource === SET_ON_TOPIC }))
    .sort(byName);
}

/** Works while some partitions have no leader, which is when it is needed most. */
export async function describePartitions(
  client: Client,
  name: string,
  first = 0,
  end = Infinity,
): Promise<PartitionDescription[]> {
  const partitions = (await freshTopic(client, name)).partitions.slice(first, end);
  const led = partitions.filter(({ leaderId }) => leaderId >= 0).map(({ partitionIndex }) => partitionIndex);
  const extents = new Map((await extentsOf(client, name, { partitions: led })).map((each) => [each.partition, each]));
  return partitions.map(({ partitionIndex, leaderId, replicaNodes, isrNodes }) => ({
    partition: partitionIndex,
    leader: leaderId < 0 ? null : leaderId,
    replicas: replicaNodes,
    inSync: isrNodes,
    start: extents.get(partitionIndex)?.start ?? null,
    end: extents.get(partitionIndex)?.end ?? null,
  }));
}

export async function describeTopic(client: Client, name: string): Promise<TopicDescription> {
  const partitions = await describePartitions(client, name);
  return { name, id: (await client.topic(name)).topicId, partitions, settings: await topicSettings(client, name) };
}

/** A null value returns a setting to the broker's default. All of the changes are made, or none. */
export async function alterSettings(
  client: Client,
  name: string,
  changes: Readonly<Record<string, string | null>>,
): Promise<void> {
  const configs = Object.entries(changes).map(([name, value]) => {
    return { name, value, configOperation: value === null ? ConfigOperation.delete : ConfigOperation.set };
  });
  const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: name, configs }];
  check(await client.call(IncrementalAlterConfigs, { resources }));
}

export async function checkGrowth(client: Client, name: string, count: number): Promise<void> {
  check(await client.call(CreatePartitions, { topics: [{ name, count }], validateOnly: true }));
}

export async function growTopic(client: Client, name: string, count: number): Promise<void> {
  const before = (await freshTopic(client, name)).partitions.length;
  check(await client.call(CreatePartitions, { topics: [{ name, count }] }));
  const added = Array.from({ length: count - before }, (_, index) => before + index);
  await awaitTopic(client, name, added);
}

/** Deletes the records before `position`, and returns where each partition now starts. */
export async function trimTopic(
  client: Client,
  name: string,
  position: Position,
  partitions?: readonly number[],
): Promise<{ partition: number; start: number }[]> {
  const places = await locate(client, name, position, { partitions });
  // An offset past the end is more likely a slip than a wish to delete everything.
  const short = places.find(({ end }) => position.kind === 'offset' && position.offset > end);
  if (short !== undefined) {
    throw new OperatorError(`partition ${short.partition} ends at offset ${short.end}; nothing was trimmed`);
  }
  const offsets = new Map(places.map(({ partition, offset }) => [partition, offset]));
  const responses = await client.askLeaders(name, [...offsets.keys()], (leader, led) => {
    const wanted = led.map((partitionIndex) => ({ partitionIndex, offset: offsets.get(partitionIndex) as number }));
    return leader.call(DeleteRecords, { topics: [{ name, partitions: wanted }] });
  });
  return responses
    .flatMap(({ topics }) => topics.flatMap((topic) => topic.partitions))
    .map(({ partitionIndex, lowWatermark }) => ({ partition: partitionIndex, start: lowWatermark }))
    .sort((a, b) => a.partition - b.partition);
}
