/** From what a request names to a partition of the view, and from a wrong leader to the right one. */
import type { ClusterView, Partition, Topic } from '../../../ipc/cluster/view.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Operation } from '../../security/access.js';
import type { Context } from '../handler.js';

/** The topic, or an error code. A name is authorised before it is looked up, so that errors reveal nothing. */
export function locateTopic({ view, access }: Context, operation: Operation, name: string): Topic | number {
  if (!access.allows(operation, 'topic', name)) return ErrorCode.topicAuthorizationFailed;
  return view.topic(name) ?? ErrorCode.unknownTopicOrPartition;
}

export function locateTopicById({ view, access }: Context, operation: Operation, id: string): Topic | number {
  const topic = view.topicById(id);
  if (topic === undefined) return ErrorCode.unknownTopicId;
  return access.allows(operation, 'topic', topic.name) ? topic : ErrorCode.topicAuthorizationFailed;
}

export function locatePartition(topic: Topic | number, index: number): Partition | number {
  return typeof topic === 'number' ? topic : (topic.partitions[index] ?? ErrorCode.unknownTopicOrPartition);
}

export interface LeaderHint {
  leaderId: number;
  leaderEpoch: number;
}

export interface Endpoint {
  nodeId: number;
  host: string;
  port: number;
  rack: string | null;
}

/** For an error that a client cures by going elsewhere: the leader, whose address is added to `endpoints`. */
export function hintAtLeader(
  view: ClusterView,
  group: number,
  errorCode: number,
  endpoints: Endpoint[],
): LeaderHint | undefined {
  if (errorCode !== ErrorCode.notLeaderOrFollower && errorCode !== ErrorCode.fencedLeaderEpoch) return undefined;
  const leader = view.nodes.get(view.leaderOf(group));
  if (leader === undefined) return undefined;
  const { id: nodeId, host, port, rack } = leader;
  if (!endpoints.some((endpoint) => endpoint.nodeId === nodeId)) endpoints.push({ nodeId, host, port, rack });
  return { leaderId: nodeId, leaderEpoch: view.leadership(group)?.term ?? -1 };
}
