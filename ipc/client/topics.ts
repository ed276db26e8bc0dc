import { CreateTopics } from '../kafka/apis/create-topics.js';
import { DeleteTopics } from '../kafka/apis/delete-topics.js';
import { ListOffsets } from '../kafka/apis/list-offsets.js';
import { ErrorCode } from '../kafka/error-codes.js';
import type { Client, TopicMetadata } from './client.js';
import { check, checkKnown } from './errors.js';

export interface TopicPlan {
  /** Left out, the broker's defaults apply. */
  readonly partitions?: number;
  readonly replicas?: number;
  readonly settings?: Readonly<Record<string, string | number | boolean>>;
}

/** The special times of ListOffsets. */
export const EARLIEST = -2;
export const LATEST = -1;

/** Creates a topic, and returns once every partition has a leader that serves. */
export async function createTopic(client: Client, name: string, plan: TopicPlan = {}): Promise<TopicMetadata> {
  const configs = Object.entries(plan.settings ?? {}).map(([name, value]) => ({ name, value: String(value) }));
  const topic = { name, numPartitions: plan.partitions, replicationFactor: plan.replicas, configs };
  check(await client.call(CreateTopics, { topics: [topic] }));
  await awaitTopic(client, name);
  return client.retry(() => client.topic(name));
}

/**
 * Waits for a topic that a node may not have heard of yet, and returns the end offsets of `partitions`, or of all, once
 * they serve.
 */
export async function awaitTopic(client: Client, name: string, partitions?: readonly number[]): Promise<number[]> {
  await client.retry(async () => {
    const [topic] = (await client.metadata([name])).topics;
    const isListed = partitions?.every((index) => topic?.partitions[index] !== undefined) ?? true;
    checkKnown({ errorCode: topic?.errorCode || (isListed ? ErrorCode.none : ErrorCode.unknownTopicOrPartition) });
  });
  return listOffsets(client, name, LATEST, { partitions });
}

export async function deleteTopic(client: Client, name: string): Promise<void> {
  check(await client.call(DeleteTopics, { topics: [{ name }], topicNames: [name] }));
}

export function partitionIndexes(topic: TopicMetadata): number[] {
  return topic.partitions.map(({ partitionIndex }) => partitionIndex);
}

/** By partition, the first offset at or after `timestamp`; -1 where there is none. */
export async function listOffsets(
  client: Client,
  name: string,
  timestamp: number,
  options: { readonly partitions?: readonly number[]; readonly committedOnly?: boolean } = {},
): Promise<number[]> {
  const wanted = options.partitions ?? partitionIndexes(await client.retry(() => client.topic(name)));
  const responses = await client.askLeaders(name, wanted, (leader, led) =>
    leader.call(ListOffsets, {
      isolationLevel: Number(options.committedOnly ?? false),
      topics: [{ name, partitions: led.map((partitionIndex) => ({ partitionIndex, timestamp })) }],
    }),
  );
  const offsets: number[] = [];
  for (const { partitions } of responses.flatMap(({ topics }) => topics)) {
    for (const { partitionIndex, offset } of partitions) offsets[partitionIndex] = offset;
  }
  return offsets;
}
