/** Between the lists of partitions that clients exchange and the Raft group numbers by which groups hold them. */
import type { ClusterView, Topic } from '../../../ipc/cluster/view.js';
import { ConsumerProtocolAssignment } from '../../../ipc/kafka/consumer-protocol.js';

export interface TopicShare {
  topicId: string;
  topicName: string;
  partitions: number[];
}

function groupsOf(topic: Topic | undefined, indexes: readonly number[]): number[] {
  return indexes.flatMap((index) => topic?.partitions[index]?.group ?? []);
}

/** Partitions that do not exist are left out, here and below. */
export function fromIds(view: ClusterView, topics: readonly { topicId: string; partitions: number[] }[]): Set<number> {
  return new Set(topics.flatMap(({ topicId, partitions }) => groupsOf(view.topicById(topicId), partitions)));
}

export function fromNames(view: ClusterView, topics: readonly { topic: string; partitions: number[] }[]): Set<number> {
  return new Set(topics.flatMap(({ topic, partitions }) => groupsOf(view.topic(topic), partitions)));
}

export function toTopics(view: ClusterView, groups: readonly number[]): TopicShare[] {
  const shares = new Map<Topic, TopicShare>();
  for (const { topic, index } of groups.flatMap((group) => view.partition(group) ?? [])) {
    const share = shares.get(topic) ?? { topicId: topic.id, topicName: topic.name, partitions: [] };
    shares.set(topic, share);
    share.partitions.push(index);
  }
  return [...shares.values()];
}

export function toClassicAssignment(view: ClusterView, groups: readonly number[], version: number | undefined): Buffer {
  const assignedPartitions = toTopics(view, groups).map(({ topicName, partitions }) => ({
    topic: topicName,
    partitions,
  }));
  return ConsumerProtocolAssignment.encode({ assignedPartitions }, version);
}

export function sorted(groups: Iterable<number>): number[] {
  return [...groups].sort((a, b) => a - b);
}

export function isSameList<Item>(a: readonly Item[], b: readonly Item[]): boolean {
  return a === b || (a.length === b.length && a.every((item, index) => item === b[index]));
}
