// What the format fixtures hold: something of every stored structure, some of it in segments and some in the journal.
import kafkajs from 'kafkajs';
import { Client } from '#ipc/client/client.js';
import { readPartition } from '../support/client.js';
import { until } from '../support/process.js';

const { Kafka, Partitioners, logLevel } = kafkajs;

/** A fixture ages, and nothing in it may expire. */
export const FIXTURE_SETTINGS = {
  'log.retention.ms': -1,
  'log.cleaner.backoff.ms': 100,
  'offsets.retention.minutes': 2 ** 31 - 1,
  'offsets.topic.num.partitions': 1,
  'transaction.state.log.num.partitions': 1,
};

/** Large enough to go straight to its segment, with a pointer in the journal. */
export const WRITTEN_ONCE = `${'<'.repeat(50_000)}middle${'>'.repeat(50_000)}`;

export function kafkaOf({ bootstrap }) {
  return new Kafka({ brokers: [bootstrap], logLevel: logLevel.NOTHING, retry: { initialRetryTime: 20, retries: 10 } });
}

async function withProducer(broker, options, action) {
  const producer = kafkaOf(broker).producer({ createPartitioner: Partitioners.DefaultPartitioner, ...options });
  await producer.connect();
  await action(producer);
  await producer.disconnect();
}

const send = (producer, topic, ...values) =>
  producer.send({ topic, messages: values.map((value) => ({ key: value[0], value: value.padEnd(1500) })) });

/** Leaves the broker killed. */
export async function writeSample(broker) {
  const admin = kafkaOf(broker).admin();
  const topic = (name, configs) => ({
    topic: name,
    numPartitions: 1,
    configEntries: Object.entries(configs).map(([key, value]) => ({ name: key, value })),
  });
  await admin.createTopics({
    topics: [
      topic('plain', { 'segment.bytes': '8000' }),
      topic('table', { 'cleanup.policy': 'compact', 'max.compaction.lag.ms': '500' }),
      topic('ledger', {}),
      topic('large', {}),
    ],
  });
  await withProducer(broker, { idempotent: true }, async (producer) => {
    await send(producer, 'table', 'a1', 'b1', 'a2');
    await send(producer, 'large', 'first'.padEnd(5000));
    for (let index = 0; index < 8; index++) await send(producer, 'plain', `p${index}`);
  });
  await withProducer(broker, { transactionalId: 'writer' }, async (producer) => {
    for (const outcome of ['abort', 'commit']) {
      const transaction = await producer.transaction();
      await send(transaction, 'ledger', outcome);
      await transaction[outcome]();
    }
  });
  // kafkajs looks for the leader only in metadata that it already has.
  await admin.fetchTopicOffsets('plain');
  await admin.deleteTopicRecords({ topic: 'plain', partitions: [{ partition: 0, offset: '2' }] });
  await admin.setOffsets({ groupId: 'readers', topic: 'plain', partitions: [{ partition: 0, offset: '6' }] });
  await admin.disconnect();
  const client = new Client({ bootstrap: broker.bootstrap });
  await until(async () => (await readPartition(client, 'table', 0)).length === 2);
  client.close();

  await broker.restart();
  await withProducer(broker, {}, async (producer) => {
    await send(producer, 'plain', 'journalled');
    await send(producer, 'large', WRITTEN_ONCE);
  });
  await broker.kill();
}
