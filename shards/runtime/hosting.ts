/** Creates, steers and drops this shard's replicas of partitions, as the view asks. */

import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../ipc/cluster/internal-topics.js';
import { CONTROLLER_GROUP, shardOf } from '../../ipc/placement.js';
import { originOf } from '../archive/origin.js';
import { GroupKind } from '../replica/service.js';
import type { Shard } from './shard.js';

const GROUPS_PER_TURN = 250;

function kindOf(topic: string): GroupKind {
  if (topic === OFFSETS_TOPIC) return GroupKind.consumerGroups;
  return topic === TRANSACTIONS_TOPIC ? GroupKind.transactions : GroupKind.data;
}

export function installHosting(shard: Shard): void {
  const { view, groups } = shard;
  const waiting = new Set<number>();
  let scheduled = false;
  let registered = false;

  function reconcileSome(): void {
    scheduled = false;
    if (shard.isStopping) return;
    let budget = GROUPS_PER_TURN;
    for (const group of waiting) {
      if (budget-- === 0) {
        scheduled = true;
        shard.clock.soon(reconcileSome);
        return;
      }
      waiting.delete(group);
      reconcile(shard, group);
    }
  }

  function enqueue(touched: Iterable<number>): void {
    // Until the view names this disk, its assignments are those of a predecessor that was wiped.
    const wasRegistered = registered;
    registered = view.nodes.get(shard.nodeId)?.directoryId === shard.profile.directoryId;
    if (!registered) return;
    const candidates = wasRegistered
      ? touched
      : [CONTROLLER_GROUP, ...groups.replicas.keys(), ...view.partitions.keys()];
    for (const group of candidates) if (shardOf(group, shard.count) === shard.index) waiting.add(group);
    if (!scheduled) reconcileSome();
  }

  shard.onStarted(() => {
    view.onChange((event) => enqueue(event.groups));
    enqueue([]);
  });
}

/** The view never goes back, not even across a restart, so what it no longer lists is gone for good. */
function reconcile(shard: Shard, group: number): void {
  const { view, groups } = shard;
  if (group === CONTROLLER_GROUP) {
    shard.replica(group)?.assign(view.controller);
    return;
  }
  const partition = view.partition(group);
  const member = view.member(group);
  const existing = shard.replica(group);
  const isObsolete =
    partition === undefined ? view.isDeleted(group) : member?.incarnation !== existing?.raft.self.incarnation;
  if (existing !== undefined && isObsolete) groups.drop(existing);
  if (partition === undefined || member === undefined) return;

  const { topic, index, founders } = partition;
  const { incarnation } = member;
  const identity = {
    group,
    incarnation,
    kind: kindOf(topic.name),
    topic: topic.name,
    topicId: topic.id,
    partition: index,
  };
  const restored = originOf(view, identity);
  const origin = restored === undefined ? null : { ...restored, term: restored.highestTerm };
  (shard.replica(group) ?? groups.create({ identity, founders, origin })).assign(partition);
}
