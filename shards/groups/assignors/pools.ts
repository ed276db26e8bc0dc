import type { Partition, Topic } from '../../../ipc/cluster/view.js';

/** A member, as an assignor sees it. */
export interface Subscriber {
  /** Stays the same across a static member's restarts. */
  readonly name: string;
  readonly topics: readonly Topic[];
  /** The Raft groups of the partitions that it was given last time. */
  readonly previous: readonly number[];
}

/** Returns each subscriber's partitions, in the order of the subscribers. Given its own result, it changes nothing. */
export type Assignor = (subscribers: readonly Subscriber[]) => Partition[][];

/** Topics that exactly the same members read. Most groups have one pool. */
export interface Pool {
  readonly topics: Topic[];
  /** Indexes of subscribers. */
  readonly members: number[];
}

export function poolsOf(subscribers: readonly Subscriber[]): Pool[] {
  const readers = new Map<Topic, number[]>();
  for (const [index, { topics }] of subscribers.entries()) {
    for (const topic of topics) {
      const members = readers.get(topic) ?? [];
      readers.set(topic, members);
      if (members.at(-1) !== index) members.push(index);
    }
  }
  const pools = new Map<string, Pool>();
  for (const [topic, members] of readers) {
    const key = members.join();
    const pool = pools.get(key) ?? { topics: [], members };
    pools.set(key, pool);
    pool.topics.push(topic);
  }
  return [...pools.values()];
}
