/** The work that the controller's leader finds for itself. Each run looks at the cluster afresh, so any leader can go on. */
import { type ClusterNode, NO_NODE, NodeState } from '../../ipc/cluster/changes.js';
import { controllerChange, nodesOf } from '../../ipc/cluster/difference.js';
import { INTERNAL_TOPICS, isInternalTopic } from '../../ipc/cluster/internal-topics.js';
import type { Member, Topic } from '../../ipc/cluster/view.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import { targetOf } from './census.js';
import type { Draft } from './draft.js';
import { balanceLeaders, balanceReplicas, MOST_MOVES } from './placement/balance.js';
import { lowest, Placer, rackMates } from './placement/choose.js';
import { advanceMoves, move } from './placement/move.js';

/** An even number of voters outlives no more failures than one fewer, and has one more node that can fail. */
const VOTER_COUNTS = [5, 3, 1];

function idsOf(nodes: readonly ClusterNode[]): number[] {
  return nodes.map(({ id }) => id);
}

function liveNodes({ usableNodes, heard }: Draft): ClusterNode[] {
  return usableNodes.filter(({ id }) => heard.isAlive(id));
}

/** Must accompany every change to the set of nodes, since all that are not voters are the group's learners. */
export function reviseController(draft: Draft, replicas: readonly Member[] = draft.view.controller.replicas): void {
  const { controller } = draft.view;
  draft.record([controllerChange({ ...controller, replicas, revision: controller.revision + 1 })]);
}

function chooseVoters(draft: Draft): void {
  const { usableNodes: usable, heard, view } = draft;
  const wanted = VOTER_COUNTS.find((count) => count <= usable.length) ?? 1;
  const current = nodesOf(view.controller.replicas);
  const chosen: Member[] = [];
  while (chosen.length < wanted) {
    const taken = nodesOf(chosen);
    const free = usable.filter(({ id }) => !taken.includes(id) && (current.includes(id) || heard.isAlive(id)));
    const next = lowest(free, ({ id }) => [
      Number(!current.includes(id)),
      Number(!heard.isAlive(id)),
      rackMates(draft, id, taken),
      Number(id !== view.nodeId),
    ]);
    if (next === undefined) return;
    chosen.push({ node: next.id, incarnation: next.incarnation });
  }
  if (chosen.length !== current.length || chosen.some(({ node }) => !current.includes(node)))
    reviseController(draft, chosen);
}

/** Takes a topic's replicas off draining nodes, and brings an internal topic to the size that the cluster allows. */
function resettle(draft: Draft, topic: Topic, draining: readonly number[]): void {
  const { census, view } = draft;
  const nodeCount = view.nodes.size - draining.length;
  const floor = isInternalTopic(topic.name) ? view.settings[INTERNAL_TOPICS[topic.name].replicas] : 0;
  let placer: Placer | undefined;
  for (const partition of topic.partitions) {
    const target = targetOf(partition);
    const kept = target.filter((node) => !draining.includes(node));
    const size = topic.internal ? Math.min(nodeCount, Math.max(floor, target.length)) : target.length;
    if (kept.length === target.length && size === target.length) continue;
    // A move without a leader would only use up the allowance.
    const isStartable = census.moving.size < MOST_MOVES && draft.heard.leaderOf(partition.group) !== NO_NODE;
    if (!isStartable && !census.moving.has(partition)) continue;
    placer ??= new Placer(draft, topic);
    const refilled = placer.refill(target, kept, size);
    if (refilled.length < Math.min(size, target.length) || refilled.join() === target.join()) continue;
    // A newcomer takes the rank of the node that it replaces, which keeps preferred leaders spread.
    const newcomers = refilled.slice(kept.length);
    const inPlace = target.flatMap((node) => (kept.includes(node) ? [node] : newcomers.splice(0, 1)));
    move(draft, partition, [...inPlace, ...newcomers]);
  }
}

function removeIfEmpty(draft: Draft, id: number): void {
  const { view, census, heard } = draft;
  const isDemoted =
    !nodesOf(view.controller.replicas).includes(id) &&
    (heard.leadership(CONTROLLER_GROUP)?.revision ?? -1) >= view.controller.revision;
  if (!isDemoted || census.load.replicas(id) > 0) return;
  if ([...census.moving].some(({ group }) => view.member(group, id) !== undefined)) return;
  draft.record([
    { kind: 'nodeRemoved', id },
    { kind: 'brokerOverrides', node: id, overrides: [] },
  ]);
  reviseController(draft);
  balanceLeaders(draft, idsOf(liveNodes(draft)));
}

function giveShares(draft: Draft): void {
  const { view, census, heard } = draft;
  const live = liveNodes(draft);
  const balancing = live.filter(({ state }) => state === NodeState.balancing);
  if (balancing.length === 0) return;
  balanceReplicas(draft, idsOf(balancing));
  // Filling the newcomers can leave the others a little uneven among themselves.
  if (census.moving.size === 0) balanceReplicas(draft, idsOf(live));
  if (census.moving.size > 0) return;
  const recorded = draft.recordedCount;
  balanceLeaders(draft, idsOf(live));
  // A partition between leaders was passed over, so the shares are not known to be complete.
  const isComplete = [...view.partitions.values()].every(
    (partition) => heard.leaderOf(partition.group) !== NO_NODE || !heard.hasLiveMajority(partition),
  );
  if (draft.recordedCount > recorded || !isComplete) return;
  draft.record(balancing.map((node) => ({ ...node, kind: 'node', state: NodeState.active })));
}

function raiseFormat(draft: Draft): void {
  const { view } = draft;
  const common = Math.min(...[...view.nodes.values()].map(({ formatVersion }) => formatVersion));
  if (common > view.formatVersion) draft.record([{ kind: 'cluster', id: view.clusterId, formatVersion: common }]);
}

/** Costs little when nothing is to be done: only the internal topics and the moves under way are looked at. */
export function reconcile(draft: Draft): void {
  const { view } = draft;
  raiseFormat(draft);
  chooseVoters(draft);
  advanceMoves(draft);
  const draining = idsOf([...view.nodes.values()].filter(({ state }) => state === NodeState.draining));
  const topics =
    draining.length > 0
      ? [...view.topics.values()]
      : Object.keys(INTERNAL_TOPICS).flatMap((name) => view.topic(name) ?? []);
  for (const topic of topics) resettle(draft, topic, draining);
  for (const id of draining) removeIfEmpty(draft, id);
  giveShares(draft);
}
