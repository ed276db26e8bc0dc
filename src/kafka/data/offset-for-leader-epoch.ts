import { OffsetForLeaderEpoch } from '../../../ipc/kafka/apis/offset-for-leader-epoch.js';
import { FindEpochEnd } from '../../../shards/messages/partitions.js';
import { handler } from '../handler.js';
import { locatePartition, locateTopic } from './locate.js';

export const offsetForLeaderEpoch = handler(OffsetForLeaderEpoch, async (request, context) => {
  const topics = request.topics.map(async ({ topic: name, partitions }) => {
    const topic = locateTopic(context, 'describe', name);
    const answers = partitions.map(async ({ partition: index, ...epochs }) => {
      const partition = locatePartition(topic, index);
      if (typeof partition === 'number') return { partition: index, errorCode: partition };
      const { group } = partition;
      return { partition: index, ...(await context.shards.of(group).ask(FindEpochEnd, { group, ...epochs })) };
    });
    return { topic: name, partitions: await Promise.all(answers) };
  });
  return { topics: await Promise.all(topics) };
});
