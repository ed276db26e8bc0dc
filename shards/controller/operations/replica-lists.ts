import { NodeState } from '../../../ipc/cluster/changes.js';
import { Refusal } from '../../../ipc/cluster/operation.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Draft } from '../draft.js';

export function invalidAssignment(message: string): Refusal {
  return new Refusal(ErrorCode.invalidReplicaAssignment, message);
}

/** Checks a list of nodes that a user chose for one partition. */
export function checkReplicaList(draft: Draft, nodes: readonly number[]): void {
  if (nodes.length === 0) throw invalidAssignment('A partition needs at least one replica.');
  if (new Set(nodes).size < nodes.length) throw invalidAssignment('A partition cannot have two replicas on one node.');
  for (const id of nodes) {
    const node = draft.view.nodes.get(id);
    if (node === undefined) throw invalidAssignment(`There is no node ${id}.`);
    if (node.state === NodeState.draining) throw invalidAssignment(`Node ${id} is being decommissioned.`);
  }
}
