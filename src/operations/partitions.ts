import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, TopicMetadata } from '../../ipc/client/client.js';
import { check, firstError, KafkaError } from '../../ipc/client/errors.js';
import { OperatorError } from '../../ipc/errors.js';
import { AlterPartitionReassignments } from '../../ipc/kafka/apis/alter-partition-reassignments.js';
import { ElectLeaders } from '../../ipc/kafka/apis/elect-leaders.js';
import { ListPartitionReassignments } from '../../ipc/kafka/apis/list-partition-reassignments.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { freshTopic } from './topics.js';

const POLL_MS = 200;

/** A change of replicas that is under way. */
export interface Move {
  readonly topic: string;
  readonly partition: number;
  readonly adding: readonly number[];
  readonly removing: readonly number[];
}

type PartitionMetadata = TopicMetadata['partitions'][number];

/** Asks `remaining` until it says 0. Long work goes on in the cluster whether or not anyone waits. */
export async function waitUntilNone(
  remaining: () => Promise<number>,
  onProgress?: (remaining: number) => void,
): Promise<void> {
  for (let count = await remaining(); count > 0; count = await remaining()) {
    onProgress?.(count);
    await sleep(POLL_MS);
  }
}

export async function listMoves(client: Client): Promise<Move[]> {
  const { topics } = check(await client.call(ListPartitionReassignments, {}));
  return topics.flatMap(({ name, partitions }) =>
    partitions.map(({ partitionIndex, addingReplicas, removingReplicas }) => {
      return { topic: name, partition: partitionIndex, adding: addingReplicas, removing: removingReplicas };
    }),
  );
}

async function freshPartition(client: Client, topic: string, partition: number): Promise<PartitionMetadata> {
  const found = (await freshTopic(client, topic)).partitions[partition];
  if (found !== undefined) return found;
  throw new KafkaError(ErrorCode.unknownTopicOrPartition, `partition ${partition} of topic "${topic}"`);
}

async function isMoving(client: Client, topic: string, partition: number): Promise<boolean> {
  return (await listMoves(client)).some((move) => move.topic === topic && move.partition === partition);
}

/** Starts to give a partition these replicas, the first being its preferred leader. Null cancels a move. */
export async function startMove(
  client: Client,
  topic: string,
  partition: number,
  replicas: readonly number[] | null,
): Promise<void> {
  const topics = [{ name: topic, partitions: [{ partitionIndex: partition, replicas }] }];
  check(await client.call(AlterPartitionReassignments, { topics }));
}

/** Waits for the end of a move, telling how many replicas are still to catch up or leave. */
export async function awaitMove(
  client: Client,
  topic: string,
  partition: number,
  replicas: readonly number[],
  onProgress?: (remaining: number) => void,
): Promise<void> {
  await waitUntilNone(async () => {
    if (!(await isMoving(client, topic, partition))) return 0;
    const { isrNodes } = await freshPartition(client, topic, partition);
    return Math.max(1, replicas.filter((node) => !isrNodes.includes(node)).length);
  }, onProgress);
  await client.retry(async () => {
    const { replicaNodes } = await freshPartition(client, topic, partition);
    const finding = `the move was cancelled or replaced; the replicas are ${replicaNodes.join(', ')}`;
    // A node's metadata may lag behind the end of the move, so this is first taken to be passing.
    if (replicaNodes.join() !== replicas.join())
      throw new KafkaError(ErrorCode.noReassignmentInProgress, finding, true);
  });
}

/** Makes `node` the preferred leader, since the balancer would otherwise undo the transfer, and has it elected. */
export async function transferLeadership(
  client: Client,
  topic: string,
  partition: number,
  node: number,
): Promise<void> {
  const { replicaNodes, isrNodes } = await freshPartition(client, topic, partition);
  if (!isrNodes.includes(node)) {
    throw new OperatorError(
      `node ${node} has no replica of that partition in sync; choose from ${isrNodes.join(', ')}`,
    );
  }
  if (await isMoving(client, topic, partition)) throw new OperatorError('that partition is moving; wait until it ends');
  if (replicaNodes[0] !== node) {
    const replicas = [node, ...replicaNodes.filter((other) => other !== node)];
    await startMove(client, topic, partition, replicas);
    await awaitMove(client, topic, partition, replicas);
  }
  const error = firstError(await client.call(ElectLeaders, { topicPartitions: [{ topic, partitions: [partition] }] }));
  if (error !== null && error.code !== ErrorCode.electionNotNeeded) throw error;
  await client.retry(async () => {
    const { leaderId } = await freshPartition(client, topic, partition);
    if (leaderId !== node) throw new KafkaError(ErrorCode.leaderNotAvailable, `node ${node} did not take over`);
  });
}
