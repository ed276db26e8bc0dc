/** Gives nodes that are `balancing` their share of replicas and of preferred leaders, with as few moves as it can. */
import { NO_NODE } from '../../../ipc/cluster/changes.js';
import type { Partition } from '../../../ipc/cluster/view.js';
import { targetOf } from '../census.js';
import type { Draft } from '../draft.js';
import { loadOf, lowest, rackMates } from './choose.js';
import type { Load } from './load.js';
import { move } from './move.js';

/** Moves copy data, so the controller starts no more while this many are under way. */
export const MOST_MOVES = 128;

/** `lead` is by how much the giver must be ahead of the receiver within the partition's own topic. */
type Improvement = (target: number[], receiver: number, inTopic: Load, lead: number) => number[] | null;

/**
 * Every step lowers the sum of squared loads, of the cluster or else of one topic, so balancing ends. The first pass
 * takes only what evens out a topic as well, since a topic's partitions tend to be busy together.
 */
function improve(draft: Draft, receivers: readonly number[], improvement: Improvement): void {
  const { view, census, heard } = draft;
  for (const lead of [2, 1]) {
    for (const topic of view.topics.values()) {
      const inTopic = loadOf(topic);
      for (const partition of topic.partitions) {
        if (census.moving.size >= MOST_MOVES) return;
        if (census.moving.has(partition) || heard.leaderOf(partition.group) === NO_NODE) continue;
        improveOne(
          draft,
          partition,
          inTopic,
          receivers.map((receiver) => improvement(targetOf(partition), receiver, inTopic, lead)),
        );
      }
    }
  }
}

function improveOne(draft: Draft, partition: Partition, inTopic: Load, options: (number[] | null)[]): void {
  const better = options.find((option) => option !== null);
  if (better === undefined) return;
  inTopic.remove(targetOf(partition));
  inTopic.add(better);
  move(draft, partition, better);
}

/** Whether handing one over narrows the gap in the cluster, or narrows it in the topic at no cost to the cluster. */
function isGain(clusterGap: number, topicGap: number, lead: number): boolean {
  return topicGap >= lead && clusterGap >= (topicGap >= 2 ? 1 : 2);
}

export function balanceReplicas(draft: Draft, receivers: readonly number[]): void {
  const { load } = draft.census;
  improve(draft, receivers, (target, receiver, inTopic, lead) => {
    if (target.includes(receiver)) return null;
    const crowding = (node: number, giver: number): number =>
      rackMates(
        draft,
        node,
        target.filter((other) => other !== giver),
      );
    const givers = target.filter((giver) => {
      const spread = crowding(giver, giver) - crowding(receiver, giver);
      if (spread !== 0) return spread > 0;
      return isGain(
        load.replicas(giver) - load.replicas(receiver),
        inTopic.replicas(giver) - inTopic.replicas(receiver),
        lead,
      );
    });
    const giver = lowest(givers, (node) => [-crowding(node, node), -inTopic.replicas(node), -load.replicas(node)]);
    return giver === undefined ? null : target.map((node) => (node === giver ? receiver : node));
  });
}

/** Only reorders replicas, so nothing is copied. Each group's leader then hands over by itself. */
export function balanceLeaders(draft: Draft, receivers: readonly number[]): void {
  const { load } = draft.census;
  improve(draft, receivers, (target, receiver, inTopic, lead) => {
    const [giver] = target;
    if (giver === undefined || !target.includes(receiver)) return null;
    const gains = isGain(
      load.leaders(giver) - load.leaders(receiver),
      inTopic.leaders(giver) - inTopic.leaders(receiver),
      lead,
    );
    return gains ? [receiver, ...target.filter((node) => node !== receiver)] : null;
  });
}
