import { NodeState } from '../../../ipc/cluster/changes.js';
import { Refusal } from '../../../ipc/cluster/operation.js';
import type { ClusterView } from '../../../ipc/cluster/view.js';
import type { ResponseOf } from '../../../ipc/kafka/api.js';
import { ClusterAction, ManageCluster } from '../../../ipc/kafka/apis/manage-cluster.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CONTROLLER_GROUP } from '../../../ipc/placement.js';
import { Decommission, Rebalance } from '../../../shards/messages/controller.js';
import { CLUSTER } from '../../security/access.js';
import type { Broker } from '../broker.js';
import { handler } from '../handler.js';
import { CLUSTER_FORBIDDEN, catchUp, operateOne } from './operate.js';
import { sortedNodes } from './topology.js';

type Response = ResponseOf<typeof ManageCluster>;

function clusterStatus(view: ClusterView): Response {
  const counts = new Map([...view.nodes.keys()].map((id) => [id, { replicas: 0, leaders: 0 }]));
  let movingPartitions = 0;
  for (const { group, replicas, leaving, reassignment } of view.partitions.values()) {
    if (reassignment !== null || leaving.length > 0) movingPartitions++;
    for (const { node } of [...replicas, ...leaving]) {
      const count = counts.get(node);
      if (count === undefined) continue;
      count.replicas++;
      if (view.leaderOf(group) === node) count.leaders++;
    }
  }
  const nodes = sortedNodes(view).map((node) => ({
    ...node,
    state: Object.entries(NodeState).find(([, code]) => code === node.state)?.[0] ?? 'unknown',
    alive: view.isAlive(node.id),
    voter: view.controller.replicas.some((voter) => voter.node === node.id),
    ...(counts.get(node.id) ?? { replicas: 0, leaders: 0 }),
  }));
  const { clusterId, formatVersion } = view;
  return { clusterId, controllerId: view.leaderOf(CONTROLLER_GROUP), formatVersion, nodes, movingPartitions };
}

async function act(broker: Broker, action: number, node: number): Promise<Response> {
  if (action === ClusterAction.rebalance) return operateOne(broker, Rebalance, {});
  if (action === ClusterAction.cancelDecommission) return operateOne(broker, Decommission, { node, cancel: true });
  if (action !== ClusterAction.status) return new Refusal(ErrorCode.invalidRequest, `${action} is not an action.`);
  await catchUp(broker);
  return {};
}

export const manageCluster = handler(ManageCluster, async ({ action, node }, context) => {
  if (!context.access.allows(action === ClusterAction.status ? 'describe' : 'alter', 'cluster', CLUSTER))
    return CLUSTER_FORBIDDEN;
  const { errorCode, errorMessage } = await act(context, action, node);
  return { errorCode, errorMessage, ...clusterStatus(context.view) };
});
