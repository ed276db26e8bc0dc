import { formatAddress } from '../../ipc/address.js';
import type { Client } from '../../ipc/client/client.js';
import type { Response } from '../../ipc/client/connection.js';
import { check } from '../../ipc/client/errors.js';
import { OperatorError } from '../../ipc/errors.js';
import { ClusterAction, ManageCluster } from '../../ipc/kafka/apis/manage-cluster.js';
import { UnregisterBroker } from '../../ipc/kafka/apis/unregister-broker.js';
import { waitUntilNone } from './partitions.js';

export interface NodeStatus {
  readonly node: number;
  readonly address: string;
  readonly rack: string | null;
  readonly up: boolean;
  /** `active`, `balancing` or `draining`. */
  readonly state: string;
  readonly shards: number;
  readonly replicas: number;
  readonly leaders: number;
}

export interface ClusterStatus {
  readonly id: string;
  readonly healthy: boolean;
  /** The node that leads the controller. Null during an election. */
  readonly controller: number | null;
  readonly nodes: readonly NodeStatus[];
  readonly topics: number;
  readonly partitions: number;
  readonly moving: number;
  /** Partitions, as TOPIC-INDEX. */
  readonly leaderless: readonly string[];
  readonly underReplicated: readonly string[];
}

type OnProgress = (remaining: number) => void;

async function manage(client: Client, action: number, node?: number): Promise<Response<typeof ManageCluster>> {
  return check(await client.call(ManageCluster, { action, node }));
}

export async function clusterStatus(client: Client): Promise<ClusterStatus> {
  const status = await manage(client, ClusterAction.status);
  const { topics } = await client.retry(() => client.metadata(null));
  const partitions = topics.flatMap(({ name, partitions }) =>
    partitions.map((partition) => ({ ...partition, name: `${name}-${partition.partitionIndex}` })),
  );
  const nodes = status.nodes.map(({ id, host, port, rack, alive, state, shardCount, replicas, leaders }) => {
    const address = formatAddress({ host, port });
    return { node: id, address, rack, up: alive, state, shards: shardCount, replicas, leaders };
  });
  const leaderless = partitions.filter(({ leaderId }) => leaderId < 0).map(({ name }) => name);
  const underReplicated = partitions
    .filter(({ isrNodes, replicaNodes }) => isrNodes.length < replicaNodes.length)
    .map(({ name }) => name);
  const controller = status.controllerId < 0 ? null : status.controllerId;
  return {
    id: status.clusterId,
    healthy: controller !== null && nodes.every(({ up }) => up) && leaderless.length + underReplicated.length === 0,
    controller,
    nodes,
    topics: topics.length,
    partitions: partitions.length,
    moving: status.movingPartitions,
    leaderless,
    underReplicated,
  };
}

export async function startDecommission(client: Client, node: number): Promise<void> {
  check(await client.call(UnregisterBroker, { brokerId: node }));
}

export async function cancelDecommission(client: Client, node: number): Promise<void> {
  await manage(client, ClusterAction.cancelDecommission, node);
}

/** Waits until the node has left, telling how many replicas it still holds. */
export function awaitDecommission(client: Client, id: number, onProgress?: OnProgress): Promise<void> {
  return waitUntilNone(async () => {
    const node = (await manage(client, ClusterAction.status)).nodes.find((candidate) => candidate.id === id);
    if (node === undefined) return 0;
    if (node.state !== 'draining') throw new OperatorError(`the decommissioning of node ${id} was cancelled`);
    return Math.max(1, node.replicas);
  }, onProgress);
}

export async function startRebalance(client: Client): Promise<void> {
  await manage(client, ClusterAction.rebalance);
}

/** Waits until no live node is owed its share, telling how many partitions are on the move. */
export function awaitRebalance(client: Client, onProgress?: OnProgress): Promise<void> {
  return waitUntilNone(async () => {
    const { nodes, movingPartitions } = await manage(client, ClusterAction.status);
    return Math.max(movingPartitions, Number(nodes.some(({ alive, state }) => alive && state === 'balancing')));
  }, onProgress);
}
