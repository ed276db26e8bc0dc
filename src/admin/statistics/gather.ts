/** One node's figures at one moment, for /metrics and the console alike. Rates come from two of them. */
import type { ClusterView } from '../../../ipc/cluster/view.js';
import type { ShardThreads } from '../../../shards/entry.js';
import type { ConsumerLag, LoopUse, RingDepths, ShardStatistics } from '../../../shards/messages/statistics.js';
import type { Hub } from '../../gateway/hub.js';
import type { ApiTraffic } from '../../gateway/traffic.js';

/** The whole cluster, as this node sees it. */
export interface ClusterHealth {
  readonly nodes: number;
  readonly liveNodes: number;
  readonly topics: number;
  readonly partitions: number;
  readonly leaderlessPartitions: number;
  readonly underReplicatedPartitions: number;
}

export interface NodeStatistics {
  readonly nodeId: number;
  readonly atMs: number;
  readonly cpuMicroseconds: number;
  readonly residentBytes: number;
  readonly gateway: {
    readonly loop: LoopUse;
    readonly connections: number;
    /** Held for requests that have not been answered. */
    readonly incomingBytes: number;
    readonly apis: readonly ApiTraffic[];
  };
  readonly shards: readonly (ShardStatistics & RingDepths)[];
  readonly cluster: ClusterHealth;
}

export interface Statistics {
  gather(): Promise<NodeStatistics>;
  /** Of the groups that this node coordinates. It costs a round of calls to the leaders of their partitions. */
  consumerLag(): Promise<ConsumerLag[]>;
}

export function healthOf(view: ClusterView): ClusterHealth {
  let leaderlessPartitions = 0;
  let underReplicatedPartitions = 0;
  for (const { group, replicas } of view.partitions.values()) {
    if (view.leaderOf(group) < 0) leaderlessPartitions++;
    else if ((view.leadership(group)?.inSync.length ?? 0) < replicas.length) underReplicatedPartitions++;
  }
  return {
    nodes: view.nodes.size,
    liveNodes: [...view.nodes.keys()].filter((node) => view.isAlive(node)).length,
    topics: view.topics.size,
    partitions: view.partitions.size,
    leaderlessPartitions,
    underReplicatedPartitions,
  };
}

/** Callers that overlap share one answer, so that no number of scrapers adds to the shards' work. */
function shared<T>(ask: () => Promise<T>): () => Promise<T> {
  let pending: Promise<T> | undefined;
  return () => {
    pending ??= ask().finally(() => {
      pending = undefined;
    });
    return pending;
  };
}

export function statisticsOf(hub: Hub, threads: ShardThreads): Statistics {
  const { nodeId, view, clock } = hub.broker;
  return {
    consumerLag: shared(() => threads.consumerLag()),
    gather: shared(async () => {
      const shards = await threads.statistics();
      const { user, system } = process.cpuUsage();
      const { active, idle } = performance.eventLoopUtilization();
      return {
        nodeId,
        atMs: clock.now(),
        cpuMicroseconds: user + system,
        residentBytes: process.memoryUsage.rss(),
        gateway: {
          loop: { activeMs: active, idleMs: idle },
          connections: hub.connections.size,
          incomingBytes: Object.values(hub.budgets).reduce((sum, { heldBytes }) => sum + heldBytes, 0),
          apis: structuredClone(hub.traffic.apis),
        },
        shards,
        cluster: healthOf(view),
      };
    }),
  };
}
