import { OffsetDelete } from '../../../ipc/kafka/apis/offset-delete.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { DeleteOffsets } from '../../../shards/messages/groups.js';
import { handler } from '../handler.js';
import { readableTopic } from './offset-topics.js';
import { addressOf, askCoordinator } from './routing.js';

export const offsetDelete = handler(OffsetDelete, async ({ groupId, topics }, context) => {
  if (!context.access.allows('delete', 'group', groupId)) return { errorCode: ErrorCode.groupAuthorizationFailed };
  if (groupId === '') return { errorCode: ErrorCode.invalidGroupId };

  const checked = topics.map(({ name, partitions }) => {
    const topic = readableTopic(context, { name });
    const errorOf = (index: number): number => {
      if (typeof topic === 'number') return topic;
      return topic.partitions[index] === undefined ? ErrorCode.unknownTopicOrPartition : ErrorCode.none;
    };
    return {
      name,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode: errorOf(partitionIndex) })),
    };
  });
  const accepted = checked.map(({ name, partitions }) => ({
    name,
    partitionIndexes: partitions
      .filter(({ errorCode }) => errorCode === ErrorCode.none)
      .map(({ partitionIndex }) => partitionIndex),
  }));
  const reply = await askCoordinator(context, DeleteOffsets, { ...addressOf(context, groupId), topics: accepted });
  if (reply.errorCode !== ErrorCode.none) return { errorCode: reply.errorCode };

  const subscribed = new Set(reply.subscribed);
  for (const { partitions } of checked.filter(({ name }) => subscribed.has(name))) {
    for (const partition of partitions) partition.errorCode ||= ErrorCode.groupSubscribedToTopic;
  }
  return { topics: checked };
});
