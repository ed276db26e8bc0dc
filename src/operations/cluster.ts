import { formatAddress } from '../../ipc/address.js';
import type { Client } from '../../ipc/client/client.js';
import { check } from '../../ipc/client/errors.js';
import { DescribeCluster } from '../../ipc/kafka/apis/describe-cluster.js';

export interface NodeStatus {
  readonly node: number;
  readonly address: string;
  readonly rack: string | null;
  readonly up: boolean;
  readonly replicas: number;
  readonly leaders: number;
}

export interface ClusterStatus {
  readonly id: string;
  readonly healthy: boolean;
  readonly nodes: readonly NodeStatus[];
  readonly topics: number;
  readonly partitions: number;
  /** Partitions, as TOPIC-INDEX. */
  readonly leaderless: readonly string[];
  readonly underReplicated: readonly string[];
}

export async function clusterStatus(client: Client): Promise<ClusterStatus> {
  const { clusterId, brokers } = check(await client.call(DescribeCluster, { includeFencedBrokers: true }));
  const { topics } = await client.retry(() => client.metadata(null));
  const partitions = topics.flatMap(({ name, partitions }) =>
    partitions.map((partition) => ({ ...partition, name: `${name}-${partition.partitionIndex}` })),
  );
  const nodes = brokers
    .map(({ brokerId, rack, isFenced, ...address }) => ({
      ...{ node: brokerId, address: formatAddress(address), rack, up: !isFenced },
      replicas: partitions.filter(({ replicaNodes }) => replicaNodes.includes(brokerId)).length,
      leaders: partitions.filter(({ leaderId }) => leaderId === brokerId).length,
    }))
    .sort((a, b) => a.node - b.node);
  const leaderless = partitions.filter(({ leaderId }) => leaderId < 0).map(({ name }) => name);
  const underReplicated = partitions
    .filter(({ isrNodes, replicaNodes }) => isrNodes.length < replicaNodes.length)
    .map(({ name }) => name);
  const healthy = nodes.every(({ up }) => up) && leaderless.length + underReplicated.length === 0;
  const counts = { topics: topics.length, partitions: partitions.length };
  return { id: clusterId, healthy, nodes, ...counts, leaderless, underReplicated };
}
