/** Nodes and partitions as Kafka's clients are told of them. */
import { NO_NODE } from '../../../ipc/cluster/changes.js';
import { nodesOf } from '../../../ipc/cluster/difference.js';
import type { ClusterNode, ClusterView, Partition } from '../../../ipc/cluster/view.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '../../../ipc/placement.js';
import { type Access, authorizedOperations, CLUSTER } from '../../security/access.js';

export interface PartitionDescription {
  errorCode: number;
  partitionIndex: number;
  leaderId: number;
  leaderEpoch: number;
  replicaNodes: number[];
  isrNodes: number[];
  offlineReplicas: number[];
}

export function sortedNodes(view: ClusterView): ClusterNode[] {
  return [...view.nodes.values()].sort((a, b) => a.id - b.id);
}

/** Any node takes admin requests, so during an election clients are pointed at this one. */
export function controllerIdOf(view: ClusterView): number {
  const leader = view.leaderOf(CONTROLLER_GROUP);
  return leader === NO_NODE ? view.nodeId : leader;
}

export function clusterOperations(access: Access): number {
  return access.allows('describe', 'cluster', CLUSTER) ? authorizedOperations(access, 'cluster', CLUSTER) : 0;
}

/** Leader and epoch come from one announcement, so no epoch is ever paired with two leaders. */
export function describePartition(view: ClusterView, { group, index, replicas }: Partition): PartitionDescription {
  const leadership = view.leadership(group);
  const leaderId = view.leaderOf(group);
  const listed = nodesOf(replicas);
  // A leader that is being moved away serves until it has handed over, and clients expect it among the replicas.
  const replicaNodes = leaderId === NO_NODE || listed.includes(leaderId) ? listed : [...listed, leaderId];
  return {
    errorCode: leaderId === NO_NODE ? ErrorCode.leaderNotAvailable : ErrorCode.none,
    partitionIndex: index,
    leaderId,
    leaderEpoch: leadership?.term ?? -1,
    replicaNodes,
    isrNodes: replicaNodes.filter((node) => view.isAlive(node) && leadership?.inSync.includes(node)),
    offlineReplicas: replicaNodes.filter((node) => !view.isAlive(node)),
  };
}
