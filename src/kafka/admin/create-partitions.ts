import { CreatePartitions } from '../../../ipc/kafka/apis/create-partitions.js';
import { AddPartitions } from '../../../shards/messages/controller.js';
import { handler } from '../handler.js';
import { awaitFirstLeaders, boundedTimeoutMs, distinct, NAMED_TWICE, operate, TOPIC_FORBIDDEN } from './operate.js';

export const createPartitions = handler(CreatePartitions, async ({ topics, timeoutMs, validateOnly }, context) => {
  const results = await operate(
    context,
    AddPartitions,
    distinct(topics, ({ name }) => name),
    ({ name, count, assignments, isRepeated }) => {
      if (isRepeated) return NAMED_TWICE;
      if (!context.access.allows('alter', 'topic', name)) return TOPIC_FORBIDDEN;
      return { name, count, assignments: assignments?.map(({ brokerIds }) => brokerIds) };
    },
    { timeoutMs, validateOnly },
  );
  await awaitFirstLeaders(
    context,
    results.flatMap(([{ name }, { value }]) => (value === null ? [] : [name])),
    boundedTimeoutMs(timeoutMs),
  );
  return { results: results.map(([{ name }, result]) => ({ name, ...result })) };
});
