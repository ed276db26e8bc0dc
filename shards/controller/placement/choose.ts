/** Chooses nodes for replicas: across racks first, then evenly within the topic, then evenly over the cluster. */
import assert from 'node:assert';
import type { ClusterNode, Topic } from '../../../ipc/cluster/view.js';
import { targetOf } from '../census.js';
import type { Draft } from '../draft.js';
import { Load } from './load.js';

/** The item whose scores come first in dictionary order; the earliest of equals. */
export function lowest<Item>(items: readonly Item[], score: (item: Item) => number[]): Item | undefined {
  let best: Item | undefined;
  let bestScores: number[] = [];
  for (const item of items) {
    const scores = score(item);
    const deciding = scores.findIndex((value, index) => value !== bestScores[index]);
    if (best === undefined || (scores[deciding] ?? 0) < (bestScores[deciding] ?? 0))
      [best, bestScores] = [item, scores];
  }
  return best;
}

/** How many of `others` share the rack of `node`. A node without a rack shares with nobody. */
export function rackMates(draft: Draft, node: number, others: readonly number[]): number {
  const rack = draft.view.nodes.get(node)?.rack ?? null;
  return rack === null ? 0 : others.filter((other) => draft.view.nodes.get(other)?.rack === rack).length;
}

export function loadOf(topic: Topic | undefined): Load {
  return Load.of(topic?.partitions.map(targetOf) ?? []);
}

/** Places one topic's replicas. It counts its own choices, so that each one balances those before it. */
export class Placer {
  private readonly nodes: readonly ClusterNode[];
  private readonly positions: ReadonlyMap<number, number>;
  private readonly inTopic: Load;
  private readonly inCluster: Load;

  constructor(
    private readonly draft: Draft,
    topic?: Topic,
  ) {
    this.nodes = draft.usableNodes;
    this.positions = new Map(this.nodes.map(({ id }, position) => [id, position]));
    this.inTopic = loadOf(topic);
    this.inCluster = new Load(draft.census.load);
  }

  /** The nodes of a new partition, its preferred leader first. Nodes that are down come last. */
  place(replicationFactor: number): number[] {
    const { inTopic, inCluster } = this;
    const leader = lowest(this.nodes, ({ id }) => [
      this.isDown(id),
      inTopic.leaders(id),
      inCluster.leaders(id),
      inTopic.replicas(id),
      inCluster.replicas(id),
    ]);
    assert(leader !== undefined && replicationFactor <= this.nodes.length);
    const [, ...followers] = this.extend([leader.id], replicationFactor, this.nodes);
    followers.sort((a, b) => this.isDown(a) - this.isDown(b) || this.turnOf(a, leader.id) - this.turnOf(b, leader.id));
    return this.count([leader.id, ...followers]);
  }

  /** A new target for a partition now at `target`: `kept`, and then as many live nodes as bring it to `size`. */
  refill(target: readonly number[], kept: readonly number[], size: number): number[] {
    this.inTopic.remove(target);
    this.inCluster.remove(target);
    const live = this.nodes.filter(({ id }) => this.draft.heard.isAlive(id));
    return this.count(this.extend(kept, size, live));
  }

  private extend(kept: readonly number[], size: number, nodes: readonly ClusterNode[]): number[] {
    const chosen = [...kept];
    while (chosen.length < size) {
      const free = nodes.filter(({ id }) => !chosen.includes(id));
      const next = lowest(free, ({ id }) => [
        this.isDown(id),
        rackMates(this.draft, id, chosen),
        this.inTopic.replicas(id),
        this.inCluster.replicas(id),
        this.turnOf(id, chosen[0] ?? id),
      ]);
      if (next === undefined) break;
      chosen.push(next.id);
    }
    return chosen;
  }

  /** Orders a leader's peers differently for each of its partitions, so that they share the load when it dies. */
  private turnOf(node: number, leader: number): number {
    const { length } = this.nodes;
    const distance = ((this.positions.get(node) ?? 0) - (this.positions.get(leader) ?? 0) + length) % length;
    return (distance + this.inCluster.leaders(leader)) % Math.max(1, length - 1);
  }

  private isDown(node: number): number {
    return Number(!this.draft.heard.isAlive(node));
  }

  private count(target: number[]): number[] {
    this.inTopic.add(target);
    this.inCluster.add(target);
    return target;
  }
}
