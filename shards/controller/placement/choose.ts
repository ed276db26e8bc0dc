/** Chooses nodes for replicas: across racks first, then evenly within the topic, then evenly over the cluster. */
import assert from 'node:assert';
import type { ClusterNode, Topic } from '../../../ipc/cluster/view.js';
import { targetOf } from '../census.js';
import type { Draft } from '../draft.js';
import { Load } from './load.js';

/** The item whose scores come first in dictionary order; the earliest of equals. */
export function lowest<Item>(
  items: readonly Item[],
  score: (item: Item, position: number) => number[],
): Item | undefined {
  let best: Item | undefined;
  let bestScores: number[] = [];
  items.forEach((item, position) => {
    const scores = score(item, position);
    const deciding = scores.findIndex((value, index) => value !== bestScores[index]);
    if (best === undefined || (scores[deciding] ?? 0) < (bestScores[deciding] ?? 0))
      [best, bestScores] = [item, scores];
  });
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
  private readonly inTopic: Load;
  private readonly inCluster: Load;
  /** Breaks ties differently each time, so that a dead leader's partitions pass to all the other nodes alike. */
  private turn: number;

  constructor(
    private readonly draft: Draft,
    topic?: Topic,
  ) {
    this.nodes = draft.usableNodes;
    this.inTopic = loadOf(topic);
    this.inCluster = new Load(draft.census.load);
    this.turn = draft.view.counters.nextGroup;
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
    const start = Math.floor(this.turn++ / this.nodes.length) % Math.max(1, followers.length);
    const rotated = [...followers.slice(start), ...followers.slice(0, start)];
    return this.count([leader.id, ...rotated.sort((a, b) => this.isDown(a) - this.isDown(b))]);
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
      const next = lowest(free, ({ id }, position) => [
        this.isDown(id),
        rackMates(this.draft, id, chosen),
        this.inTopic.replicas(id),
        this.inCluster.replicas(id),
        (position + this.turn) % free.length,
      ]);
      if (next === undefined) break;
      chosen.push(next.id);
    }
    return chosen;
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
