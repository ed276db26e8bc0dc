import { SimulatedCluster } from './cluster.js';
import { SimulatedConsumer } from './consumer.js';
import { SimulatedProducer } from './producer.js';

export const TOPIC = 'events';

/** The stage for scripted tests: three settled nodes with one partition, a producer and a consumer. */
export async function onePartition(options = {}) {
  const cluster = await SimulatedCluster.start(options);
  await cluster.run(cluster.createTopic(TOPIC));
  await cluster.settle();
  const producer = await cluster.run(SimulatedProducer.create(cluster.client, TOPIC));
  const consumer = new SimulatedConsumer(cluster.client, TOPIC);
  const group = cluster.groupOf(TOPIC);
  const leader = cluster.nodes[cluster.leaderOf(group).leader];
  const batchOf = (...values) => producer.batch(values.map((value) => ({ value })));
  return {
    cluster,
    producer,
    consumer,
    group,
    leader,
    followers: cluster.nodes.filter((node) => node !== leader),
    batchOf,
    /** Resolves to the first offset. */
    write: async (...values) => (await cluster.run(producer.send([batchOf(...values)])))[0],
    readAll: async () => (await cluster.run(consumer.readAll())).map(({ offset, value }) => `${offset}=${value}`),
  };
}
