import { Refusal } from '../../../ipc/cluster/operation.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { Reassign } from '../../messages/controller.js';
import { targetOf } from '../census.js';
import { move } from '../placement/move.js';
import { planner } from '../planner.js';
import { checkReplicaList } from './replica-lists.js';

export const reassign = planner(Reassign, (draft, { name, index, target, keepReplicationFactor }) => {
  const partition = draft.requireTopic(name).partitions[index];
  if (partition === undefined)
    throw new Refusal(ErrorCode.unknownTopicOrPartition, `Topic '${name}' has no partition ${index}.`);
  if (target === null) {
    if (partition.reassignment === null)
      throw new Refusal(ErrorCode.noReassignmentInProgress, 'The partition is not being moved.');
    const { original } = partition.reassignment;
    if (original.length > draft.usableNodes.length) {
      const message = `Its ${original.length} old replicas would not fit on the nodes that are not being decommissioned.`;
      throw new Refusal(ErrorCode.invalidReplicationFactor, message);
    }
    move(draft, partition, original);
    return {};
  }
  checkReplicaList(draft, target);
  const current = targetOf(partition);
  if (keepReplicationFactor && target.length !== current.length) {
    throw new Refusal(
      ErrorCode.invalidReplicationFactor,
      `The replication factor would change from ${current.length} to ${target.length}.`,
    );
  }
  if (target.join() !== current.join()) move(draft, partition, target);
  return {};
});
