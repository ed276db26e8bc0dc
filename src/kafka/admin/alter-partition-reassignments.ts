import { Refusal } from '../../../ipc/cluster/operation.js';
import { LONGEST_TOPIC_NAME } from '../../../ipc/cluster/topic-name.js';
import { AlterPartitionReassignments } from '../../../ipc/kafka/apis/alter-partition-reassignments.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { Reassign } from '../../../shards/messages/controller.js';
import { CLUSTER } from '../../security/access.js';
import { handler } from '../handler.js';
import { CLUSTER_FORBIDDEN, operate } from './operate.js';

/** Each partition's item carries the name to the controller. */
const OVERLONG = new Refusal(ErrorCode.unknownTopicOrPartition, 'No topic has so long a name.');

export const alterPartitionReassignments = handler(AlterPartitionReassignments, async (request, context) => {
  const { topics, timeoutMs, allowReplicationFactorChange } = request;
  if (!context.access.allows('alter', 'cluster', CLUSTER)) return CLUSTER_FORBIDDEN;
  const items = topics.flatMap(({ name, partitions }) =>
    partitions.map(({ partitionIndex, replicas }) => ({
      name,
      index: partitionIndex,
      target: replicas,
      keepReplicationFactor: !allowReplicationFactorChange,
    })),
  );
  const results = await operate(
    context,
    Reassign,
    items,
    (item) => (item.name.length > LONGEST_TOPIC_NAME ? OVERLONG : item),
    { timeoutMs },
  );
  let next = 0;
  return {
    allowReplicationFactorChange,
    responses: topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...results[next++]?.[1] })),
    })),
  };
});
