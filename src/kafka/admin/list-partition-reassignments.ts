import { nodesOf } from '../../../ipc/cluster/difference.js';
import type { Partition } from '../../../ipc/cluster/view.js';
import { ListPartitionReassignments } from '../../../ipc/kafka/apis/list-partition-reassignments.js';
import { CLUSTER } from '../../security/access.js';
import { handler } from '../handler.js';
import { CLUSTER_FORBIDDEN, catchUp } from './operate.js';

interface Move {
  partitionIndex: number;
  replicas: number[];
  addingReplicas: number[];
  removingReplicas: number[];
}

/** A move is listed until the old replicas have left the group, since only then may their nodes be stopped. */
function describeMove({ index, replicas, leaving, reassignment }: Partition): Move[] {
  if (reassignment === null && leaving.length === 0) return [];
  const listed = nodesOf(replicas);
  const hosts = [...listed, ...nodesOf(leaving)];
  const { original, target } = reassignment ?? { original: listed, target: listed };
  const addingReplicas = target.filter((node) => !original.includes(node));
  return [
    {
      partitionIndex: index,
      replicas: hosts,
      addingReplicas,
      removingReplicas: hosts.filter((node) => !target.includes(node)),
    },
  ];
}

export const listPartitionReassignments = handler(ListPartitionReassignments, async ({ topics }, context) => {
  const { view, access } = context;
  if (!access.allows('describe', 'cluster', CLUSTER)) return CLUSTER_FORBIDDEN;
  await catchUp(context);
  const asked = topics?.map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.flatMap((index) => view.topic(name)?.partitions[index] ?? []),
  })) ?? [...view.topics.values()];
  const listed = asked.map(({ name, partitions }) => ({ name, partitions: partitions.flatMap(describeMove) }));
  return { topics: listed.filter(({ partitions }) => partitions.length > 0) };
});
