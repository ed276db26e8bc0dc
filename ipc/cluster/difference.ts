/** Views as lists of changes: for snapshots, for copies, and for bringing one view level with another. */
import type { Overrides } from '../settings/setting.js';
import type { Change, ChangeOf, Member } from './changes.js';
import type { Assignment, ClusterView, Partition, Topic } from './view.js';

export function toOverrideList(overrides: Overrides): { name: string; value: string }[] {
  return Object.entries(overrides).map(([name, value]) => ({ name, value }));
}

export function nodesOf(members: readonly Member[]): number[] {
  return members.map(({ node }) => node);
}

export function controllerChange({ replicas, leaving, founders, revision }: Assignment): ChangeOf<'controller'> {
  return { kind: 'controller', replicas: [...replicas], leaving: [...leaving], founders: [...founders], revision };
}

export function topicChange({ id, name, overrides }: Pick<Topic, 'id' | 'name' | 'overrides'>): ChangeOf<'topic'> {
  return { kind: 'topic', id, name, overrides: toOverrideList(overrides) };
}

export function partitionChange(partition: Partition): ChangeOf<'partition'> {
  const { topic, index, group, reassignment } = partition;
  return { ...controllerChange(partition), kind: 'partition', topicId: topic.id, index, group, reassignment };
}

/** The changes that build the replicated part of `view` from nothing. */
export function contentsOf(view: ClusterView): Change[] {
  const changes: Change[] = [
    { kind: 'cluster', id: view.clusterId, formatVersion: view.formatVersion },
    { ...view.counters, kind: 'counters' },
    controllerChange(view.controller),
  ];
  for (const node of view.nodes.values()) changes.push({ ...node, kind: 'node' });
  for (const [node, overrides] of view.brokerOverrides) {
    changes.push({ kind: 'brokerOverrides', node, overrides: toOverrideList(overrides) });
  }
  for (const topic of view.topics.values()) {
    changes.push(topicChange(topic));
    for (const partition of topic.partitions) changes.push(partitionChange(partition));
  }
  for (const [table, rows] of view.tables) {
    for (const [key, value] of rows) changes.push({ kind: 'row', table, key, value });
  }
  return changes;
}

/** The changes that make `older` equal to `newer`, a later state of the same cluster. */
export function changesBetween(older: ClusterView, newer: ClusterView): Change[] {
  const removals: Change[] = [];
  for (const id of older.nodes.keys()) if (!newer.nodes.has(id)) removals.push({ kind: 'nodeRemoved', id });
  for (const { id } of older.topics.values()) if (!newer.topicById(id)) removals.push({ kind: 'topicRemoved', id });
  for (const node of older.brokerOverrides.keys()) {
    if (!newer.brokerOverrides.has(node)) removals.push({ kind: 'brokerOverrides', node, overrides: [] });
  }
  for (const [table, rows] of older.tables) {
    for (const key of rows.keys()) {
      if (!newer.tables.get(table)?.has(key)) removals.push({ kind: 'row', table, key, value: null });
    }
  }
  return removals.concat(contentsOf(newer));
}
