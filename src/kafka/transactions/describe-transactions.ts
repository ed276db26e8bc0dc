import { DescribeTransactions } from '../../../ipc/kafka/apis/describe-transactions.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { ShowTransactions } from '../../../shards/messages/transactions.js';
import { type Context, handler } from '../handler.js';
import { coordinatorOf } from './routing.js';

function visibleTopics(
  { view, access }: Context,
  groups: readonly number[],
): { topic: string; partitions: number[] }[] {
  const byTopic = new Map<string, number[]>();
  for (const { topic, index } of groups.flatMap((group) => view.partition(group) ?? [])) {
    const partitions = byTopic.get(topic.name) ?? [];
    partitions.push(index);
    byTopic.set(topic.name, partitions);
  }
  return [...byTopic]
    .filter(([topic]) => access.allows('describe', 'topic', topic))
    .map(([topic, partitions]) => ({ topic, partitions }));
}

export const describeTransactions = handler(DescribeTransactions, async ({ transactionalIds }, context) => {
  const states = [...new Set(transactionalIds)].map(async (transactionalId) => {
    const coordinator = coordinatorOf(context, 'describe', transactionalId);
    if (typeof coordinator === 'number') return { transactionalId, errorCode: coordinator };
    const shown = await coordinator.shard.ask(ShowTransactions, { home: coordinator.home, transactionalId });
    const [found] = shown.transactions;
    if (found === undefined)
      return { transactionalId, errorCode: shown.errorCode || ErrorCode.transactionalIdNotFound };
    return {
      ...found,
      transactionState: found.state,
      transactionTimeoutMs: found.timeoutMs,
      transactionStartTimeMs: found.startedAtMs,
      topics: visibleTopics(context, found.groups),
    };
  });
  return { transactionStates: await Promise.all(states) };
});
