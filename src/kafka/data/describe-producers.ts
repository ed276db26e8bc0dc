import { DescribeProducers } from '../../../ipc/kafka/apis/describe-producers.js';
import { ListProducers } from '../../../shards/messages/partitions.js';
import { handler } from '../handler.js';
import { locatePartition, locateTopic } from './locate.js';

export const describeProducers = handler(DescribeProducers, async (request, context) => {
  // A partition can have many producers, so one that is named twice is answered once.
  const asked = new Set<number>();
  const topics = request.topics.map(async ({ name, partitionIndexes }) => {
    const topic = locateTopic(context, 'read', name);
    const answers = partitionIndexes.map(async (partitionIndex) => {
      const partition = locatePartition(topic, partitionIndex);
      if (typeof partition === 'number') return [{ partitionIndex, errorCode: partition }];
      const { group } = partition;
      if (asked.has(group)) return [];
      asked.add(group);
      return [{ partitionIndex, ...(await context.shards.of(group).ask(ListProducers, group)) }];
    });
    return { name, partitions: (await Promise.all(answers)).flat() };
  });
  return { topics: await Promise.all(topics) };
});
