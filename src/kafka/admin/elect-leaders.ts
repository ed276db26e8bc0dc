import { NO_NODE } from '../../../ipc/cluster/changes.js';
import type { Partition } from '../../../ipc/cluster/view.js';
import { untilEach } from '../../../ipc/cluster/wait.js';
import type { ResponseOf } from '../../../ipc/kafka/api.js';
import { ElectLeaders } from '../../../ipc/kafka/apis/elect-leaders.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { TransferLeadership } from '../../../shards/messages/controller.js';
import { CLUSTER } from '../../security/access.js';
import type { Broker } from '../broker.js';
import { handler } from '../handler.js';
import { boundedTimeoutMs, catchUp } from './operate.js';

const ElectionType = { preferred: 0, unclean: 1 } as const;
/** A hand-over that has not ended by now was abandoned. */
const HAND_OVER_MS = 5000;

function preferredOf({ replicas }: Partition): number {
  return replicas[0]?.node ?? NO_NODE;
}

/** Resolves to `none` once the hand-over has begun. */
async function begin({ view, shards }: Broker, partition: Partition, electionType: number): Promise<number> {
  const { group } = partition;
  const leader = view.leaderOf(group);
  // An unclean election would give up acknowledged records, so there is never a candidate for one.
  if (electionType === ElectionType.unclean)
    return leader === NO_NODE ? ErrorCode.eligibleLeadersNotAvailable : ErrorCode.electionNotNeeded;
  const node = preferredOf(partition);
  if (leader === node) return ErrorCode.electionNotNeeded;
  const errorCode = await new Promise<number | null>((resolve) =>
    shards.of(group).request(TransferLeadership, { group, node }, resolve),
  );
  return errorCode ?? ErrorCode.preferredLeaderNotAvailable;
}

/** The error code of each partition, once the view shows the new leaders. */
async function elect(
  broker: Broker,
  partitions: readonly Partition[],
  electionType: number,
  timeoutMs: number,
): Promise<Map<Partition, number>> {
  const { view, clock } = broker;
  const codes = new Map(
    await Promise.all(
      partitions.map(async (partition) => [partition, await begin(broker, partition, electionType)] as const),
    ),
  );
  const begun = partitions.filter((partition) => codes.get(partition) === ErrorCode.none);
  const hasArrived = (partition: Partition): boolean => view.leaderOf(partition.group) === preferredOf(partition);
  await untilEach(view, clock, Math.min(timeoutMs, HAND_OVER_MS), begun, hasArrived);
  for (const partition of begun)
    if (!hasArrived(partition)) codes.set(partition, ErrorCode.preferredLeaderNotAvailable);
  return codes;
}

export const electLeaders = handler(ElectLeaders, async ({ electionType, topicPartitions, timeoutMs }, context) => {
  const { view, access } = context;
  const refuse = (errorCode: number): ResponseOf<typeof ElectLeaders> => ({
    errorCode,
    replicaElectionResults: topicPartitions?.map(({ topic, partitions }) => ({
      topic,
      partitionResult: partitions.map((partitionId) => ({ partitionId, errorCode })),
    })),
  });
  if (!access.allows('alter', 'cluster', CLUSTER)) return refuse(ErrorCode.clusterAuthorizationFailed);
  if (electionType !== ElectionType.preferred && electionType !== ElectionType.unclean)
    return refuse(ErrorCode.invalidRequest);

  // Tools reorder a partition's replicas through one node, and at once ask another for the election.
  await catchUp(context);
  const asked =
    topicPartitions ??
    [...view.topics.values()].map(({ name, partitions }) => ({
      topic: name,
      partitions: partitions.map(({ index }) => index),
    }));
  const known = asked.flatMap(({ topic, partitions }) =>
    partitions.flatMap((index) => view.topic(topic)?.partitions[index] ?? []),
  );
  const codes = await elect(context, [...new Set(known)], electionType, boundedTimeoutMs(timeoutMs));

  return {
    replicaElectionResults: asked.map(({ topic, partitions }) => ({
      topic,
      partitionResult: partitions
        .map((partitionId) => {
          const partition = view.topic(topic)?.partitions[partitionId];
          return { partitionId, errorCode: (partition && codes.get(partition)) ?? ErrorCode.unknownTopicOrPartition };
        })
        .filter(({ errorCode }) => topicPartitions !== null || errorCode !== ErrorCode.electionNotNeeded),
    })),
  };
});
