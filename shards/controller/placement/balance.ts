/** Evens out replicas and preferred leaders, one partition at a time and only where that narrows a gap. */
import { NO_NODE } from '../../../ipc/cluster/changes.js';
import { targetOf } from '../census.js';
import type { Draft } from '../draft.js';
import { loadOf, lowest, rackMates } from './choose.js';
import type { Load } from './load.js';
import { move } from './move.js';

/** Moves copy data, so the controller starts no more while this many are under way. */
export const MOST_MOVES = 128;

/** What one kind of balancing evens out, and how it would hand a partition to a receiver. */
interface Measure {
  of(load: Load, node: number): number;
  /** The new target, or null. `gains` says whether a given node has enough to spare. */
  handOver(target: number[], receiver: number, gains: (giver: number) => boolean, inTopic: Load): number[] | null;
}

/**
 * Every step lowers the sum of squared loads, of the cluster or else of one topic, so balancing ends. The first pass
 * takes only what evens out a topic as well, since a topic's partitions tend to be busy together.
 */
function improve(draft: Draft, receivers: readonly number[], { of, handOver }: Measure): void {
  const { view, census, heard } = draft;
  for (const leastTopicGap of [2, 1]) {
    for (const topic of view.topics.values()) {
      const inTopic = loadOf(topic);
      const gainsOver =
        (receiver: number) =>
        (giver: number): boolean => {
          const topicGap = of(inTopic, giver) - of(inTopic, receiver);
          return topicGap >= leastTopicGap && isGain(of(census.load, giver) - of(census.load, receiver), topicGap);
        };
      for (const partition of topic.partitions) {
        if (census.moving.size >= MOST_MOVES) return;
        if (census.moving.has(partition) || heard.leaderOf(partition.group) === NO_NODE) continue;
        const target = targetOf(partition);
        const options = receivers.flatMap((receiver) => {
          const better = handOver(target, receiver, gainsOver(receiver), inTopic);
          return better === null ? [] : [{ receiver, better }];
        });
        const best = lowest(options, ({ receiver }) => [of(inTopic, receiver), of(census.load, receiver)]);
        if (best === undefined) continue;
        inTopic.remove(target);
        inTopic.add(best.better);
        move(draft, partition, best.better);
      }
    }
  }
}

/** Whether handing one over narrows the gap in the cluster, or narrows it in the topic at no cost to the cluster. */
function isGain(clusterGap: number, topicGap: number): boolean {
  return clusterGap >= (topicGap >= 2 ? 1 : 2);
}

export function balanceReplicas(draft: Draft, receivers: readonly number[]): void {
  improve(draft, receivers, {
    of: (load, node) => load.replicas(node),
    handOver(target, receiver, gains, inTopic) {
      if (target.includes(receiver)) return null;
      const crowding = (node: number, giver: number): number =>
        rackMates(
          draft,
          node,
          target.filter((other) => other !== giver),
        );
      // Racks come before evenness, in both directions.
      const givers = target.filter((giver) => {
        const relief = crowding(giver, giver) - crowding(receiver, giver);
        return relief === 0 ? gains(giver) : relief > 0;
      });
      const giver = lowest(givers, (node) => [
        -crowding(node, node),
        -inTopic.replicas(node),
        -draft.census.load.replicas(node),
      ]);
      return giver === undefined ? null : target.map((node) => (node === giver ? receiver : node));
    },
  });
}

/** Only reorders replicas, so nothing is copied. Each group's leader then hands over by itself. */
export function balanceLeaders(draft: Draft, receivers: readonly number[]): void {
  improve(draft, receivers, {
    of: (load, node) => load.leaders(node),
    handOver(target, receiver, gains) {
      const [giver] = target;
      if (giver === undefined || !target.includes(receiver) || !gains(giver)) return null;
      return [receiver, ...target.filter((node) => node !== receiver)];
    },
  });
}
