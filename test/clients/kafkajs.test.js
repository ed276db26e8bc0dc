import kafkajs from 'kafkajs';
import t from 'tap';
import { spawnBroker } from '../support/broker.js';
import { until } from '../support/process.js';

const { CompressionTypes, Kafka, Partitioners, logLevel } = kafkajs;

const broker = await spawnBroker(t, { shards: 2 });
const kafka = new Kafka({ brokers: [broker.bootstrap], logLevel: logLevel.NOTHING, retry: { initialRetryTime: 50 } });

async function using(client, action) {
  await client.connect();
  return action(client).finally(() => client.disconnect());
}

function createTopic(topic, numPartitions) {
  return using(kafka.admin(), (admin) => admin.createTopics({ topics: [{ topic, numPartitions }] }));
}

function send(topic, messages, options) {
  const producer = kafka.producer({ idempotent: true, createPartitioner: Partitioners.DefaultPartitioner });
  return using(producer, () => producer.send({ topic, messages, ...options }));
}

/** `count` records for each partition. */
function numbered(label, partitions, count) {
  return Array.from({ length: partitions * count }, (_, n) => ({ partition: n % partitions, value: `${label}-${n}` }));
}

async function join(t, groupId, topic) {
  const consumer = kafka.consumer({ groupId, heartbeatInterval: 100, maxWaitTimeInMs: 50 });
  const member = { received: [], partitions: [], leave: () => consumer.disconnect() };
  t.teardown(member.leave);
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    member.partitions = payload.memberAssignment[topic] ?? [];
  });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) => member.received.push({ partition, ...message }),
  });
  return member;
}

const valuesOf = (messages) => messages.map(({ value }) => String(value)).sort();

t.test('keys, headers, nulls and times come back as they were sent, plain and compressed', async (t) => {
  const bytes = Buffer.from([0, 255, 10, 128]);
  const timestamp = String(Date.now() - 5000);
  const sent = [
    { key: Buffer.from('k'), value: Buffer.from('v'), headers: { trace: bytes, empty: Buffer.alloc(0) }, timestamp },
    { key: null, value: bytes, headers: {}, timestamp },
    { key: bytes, value: null, headers: { twice: [Buffer.from('a'), Buffer.from('b')] }, timestamp },
    { key: Buffer.alloc(0), value: Buffer.alloc(0), headers: {}, timestamp },
    { key: null, value: Buffer.alloc(900_000, 'large'), headers: {}, timestamp },
  ];
  await createTopic('shapes', 1);
  await send('shapes', sent);
  await send('shapes', sent, { compression: CompressionTypes.GZIP });
  const { received } = await join(t, 'shapes', 'shapes');
  await until(() => received.length >= 2 * sent.length);
  for (const [offset, { key, value, headers, timestamp, ...place }] of received.entries()) {
    const expected = sent[offset % sent.length];
    t.strictSame(
      { key, headers, timestamp },
      { key: expected.key, headers: expected.headers, timestamp: sent[0].timestamp },
    );
    t.ok(expected.value === null ? value === null : expected.value.equals(value));
    t.equal(place.offset, String(offset));
  }
});

t.test('two members share the partitions, and one takes them all when the other leaves', async (t) => {
  await createTopic('shared', 4);
  const first = await join(t, 'pair', 'shared');
  const second = await join(t, 'pair', 'shared');
  await until(() => first.partitions.length === 2 && second.partitions.length === 2);
  t.strictSame([...first.partitions, ...second.partitions].sort(), [0, 1, 2, 3]);

  const together = numbered('together', 4, 10);
  await send('shared', together);
  await until(() => first.received.length + second.received.length >= together.length);
  for (const { received, partitions } of [first, second]) {
    t.strictSame(valuesOf(received), valuesOf(together.filter(({ partition }) => partitions.includes(partition))));
  }

  await second.leave();
  const alone = numbered('alone', 4, 10);
  await send('shared', alone);
  await until(() => first.received.length >= 20 + alone.length);
  t.strictSame(valuesOf(first.received.slice(20)), valuesOf(alone), 'nothing that the other committed is read again');
});

t.test('a group resumes from its commits after each kind of restart, whatever the number of shards', async (t) => {
  await createTopic('resumed', 5);
  const restarts = [
    () => broker.restart(),
    () => broker.restart({ shards: 3 }),
    () => broker.kill().then(() => broker.start({ shards: 1 })),
  ];
  const all = [];
  for (const [round, restart] of [() => {}, ...restarts].entries()) {
    const messages = numbered(`round-${round}`, 5, 4);
    all.push(...messages);
    await send('resumed', messages);
    await restart();
    const member = await join(t, 'resuming', 'resumed');
    await until(() => member.received.length >= messages.length);
    await member.leave();
    t.strictSame(valuesOf(member.received), valuesOf(messages));
  }
  const newcomer = await join(t, 'newcomer', 'resumed');
  await until(() => newcomer.received.length >= all.length);
  t.strictSame(valuesOf(newcomer.received), valuesOf(all));
});
