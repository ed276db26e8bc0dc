import { topicNameProblem } from '../../../ipc/cluster/topic-name.js';
import type { ResponseOf } from '../../../ipc/kafka/api.js';
import { DescribeTopicPartitions } from '../../../ipc/kafka/apis/describe-topic-partitions.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { authorizedOperations } from '../../security/access.js';
import { handler } from '../handler.js';
import { catchUp } from './operate.js';
import { describePartition } from './topology.js';

type Described = NonNullable<ResponseOf<typeof DescribeTopicPartitions>['topics']>[number];

export const describeTopicPartitions = handler(DescribeTopicPartitions, async (request, context) => {
  const { view, access, settings } = context;
  const { cursor } = request;
  const asked = new Set(request.topics.map(({ name }) => name));
  if (cursor !== null && (cursor.partitionIndex < 0 || (asked.size > 0 && !asked.has(cursor.topicName)))) {
    return { topics: [...asked].map((name) => ({ name, errorCode: ErrorCode.invalidRequest })) };
  }
  await catchUp(context);

  const isVisible = (name: string): boolean => access.allows('describe', 'topic', name);
  const names = asked.size > 0 ? [...asked] : [...view.topics.keys()].filter(isVisible);
  let room = Math.max(1, Math.min(request.responsePartitionLimit, settings['max.request.partition.size.limit']));
  const topics: Described[] = [];
  for (const name of names.filter((each) => each >= (cursor?.topicName ?? '')).sort()) {
    const topic = view.topic(name);
    if (!isVisible(name)) topics.push({ name, errorCode: ErrorCode.topicAuthorizationFailed });
    else if (topic === undefined) {
      topics.push({
        name,
        errorCode:
          topicNameProblem(name) === null ? ErrorCode.unknownTopicOrPartition : ErrorCode.invalidTopicException,
      });
    } else {
      const first = name === cursor?.topicName ? cursor.partitionIndex : 0;
      if (room === 0) return { topics, nextCursor: { topicName: name, partitionIndex: first } };
      const page = topic.partitions.slice(first, first + room);
      room -= page.length;
      topics.push({
        name,
        topicId: topic.id,
        isInternal: topic.internal,
        // Here a missing leader is no error. Tools list the two sets of eligible leaders, which Raft has no use for.
        partitions: page.map((partition) => ({
          ...describePartition(view, partition),
          errorCode: ErrorCode.none,
          eligibleLeaderReplicas: [],
          lastKnownElr: [],
        })),
        topicAuthorizedOperations: authorizedOperations(access, 'topic', name),
      });
      const next = first + page.length;
      if (next < topic.partitions.length) return { topics, nextCursor: { topicName: name, partitionIndex: next } };
    }
  }
  return { topics };
});
