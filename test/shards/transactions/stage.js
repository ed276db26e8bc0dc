import { TRANSACTIONS_TOPIC } from '#ipc/cluster/internal-topics.js';
import { SimulatedConsumer } from '../../simulation/consumer.js';
import { onePartition, TOPIC } from '../../simulation/one-partition.js';
import { readCommitted, TransactionalProducer } from '../../simulation/transactional.js';

export const ID = 'pipeline';

/** One partition on three nodes, a transactional producer made with `options`, and a read_committed consumer. */
export async function stage(options = {}, settings = {}) {
  const base = await onePartition({ settings });
  const { cluster } = base;
  const run = (promise) => cluster.run(promise);
  const producer = new TransactionalProducer(cluster.client, ID, options);
  await run(producer.init());
  const committed = new SimulatedConsumer(cluster.client, TOPIC, 0, 1);
  return {
    ...base,
    run,
    producer,
    committed,
    send: (...values) => run(producer.write(TOPIC, 0, values)),
    coordinator: () => cluster.nodes[cluster.leaderOf(cluster.view.partitionFor(TRANSACTIONS_TOPIC, ID).group).leader],
    async visible() {
      await cluster.advance(3000);
      return run(readCommitted(committed));
    },
  };
}
