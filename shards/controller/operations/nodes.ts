/** An operator's requests about nodes. They only set states: `reconcile` does the work that follows. */
import { NodeState } from '../../../ipc/cluster/changes.js';
import { Refusal } from '../../../ipc/cluster/operation.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { Decommission, Rebalance } from '../../messages/controller.js';
import { targetOf } from '../census.js';
import type { Draft } from '../draft.js';
import { planner } from '../planner.js';

function checkRoomWithout(draft: Draft, id: number): void {
  const remaining = draft.usableNodes.filter((node) => node.id !== id).length;
  if (remaining === 0)
    throw new Refusal(ErrorCode.invalidRequest, `Node ${id} is the last one. Add another node first.`);
  for (const partition of draft.view.partitions.values()) {
    const needed = targetOf(partition).length;
    if (partition.topic.internal || needed <= remaining) continue;
    const message = `Topic '${partition.topic.name}' has ${needed} replicas, and only ${remaining} nodes would remain. Add a node first, or reassign the topic to fewer.`;
    throw new Refusal(ErrorCode.invalidReplicationFactor, message);
  }
}

export const decommission = planner(Decommission, (draft, { node: id, cancel }) => {
  const node = draft.view.nodes.get(id);
  if (node === undefined) throw new Refusal(ErrorCode.brokerIdNotRegistered, `There is no node ${id}.`);
  if ((node.state === NodeState.draining) !== cancel) return {};
  if (!cancel) checkRoomWithout(draft, id);
  draft.record([{ ...node, kind: 'node', state: cancel ? NodeState.balancing : NodeState.draining }]);
  return {};
});

export const rebalance = planner(Rebalance, (draft) => {
  draft.record(draft.usableNodes.map((node) => ({ ...node, kind: 'node', state: NodeState.balancing })));
  return {};
});
