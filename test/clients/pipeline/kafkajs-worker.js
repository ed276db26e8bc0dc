// Copies NAME-in to NAME-out in transactions. Any error ends the process, and SIGUSR2 kills it inside a transaction.
import kafkajs from 'kafkajs';
import { seedsOf } from '../../support/kafkajs.js';

const [bootstrap, name, transactionalId] = process.argv.slice(2);
const { Kafka, Partitioners, logLevel } = kafkajs;

let isDoomed = false;
process.on('SIGUSR2', () => {
  isDoomed = true;
});

const retry = { initialRetryTime: 50, maxRetryTime: 300, retries: 20 };
const kafka = new Kafka({ brokers: seedsOf(bootstrap), logLevel: logLevel.NOTHING, retry });
const producer = kafka.producer({ transactionalId, retry, createPartitioner: Partitioners.DefaultPartitioner });
await producer.connect();
// kafkajs cannot ask for stable offsets. Beginning a transaction first settles that of the last instance.
let transaction = await producer.transaction();

const consumer = kafka.consumer({ groupId: name, sessionTimeout: 1500, heartbeatInterval: 200, maxWaitTimeInMs: 100 });
consumer.on(consumer.events.CRASH, ({ payload }) => fail(payload.error));
await consumer.connect();
await consumer.subscribe({ topic: `${name}-in`, fromBeginning: true });

/** By partition. After a rebalance the group's offset may still be that of the transaction before the last. */
const copiedUpTo = [];

async function copy({ topic, partition, messages }) {
  const fresh = messages.filter(({ offset }) => Number(offset) >= (copiedUpTo[partition] ?? 0));
  if (fresh.length === 0) return;
  const next = Number(fresh.at(-1).offset) + 1;
  const copies = fresh.map(({ value }) => ({ partition, value: value.toString().toUpperCase() }));
  await transaction.send({ topic: `${name}-out`, messages: copies });
  const topics = [{ topic, partitions: [{ partition, offset: String(next) }] }];
  await transaction.sendOffsets({ consumerGroupId: name, topics });
  if (isDoomed) process.kill(process.pid, 'SIGKILL');
  await transaction.commit();
  copiedUpTo[partition] = next;
  transaction = await producer.transaction();
}

function fail(error) {
  console.error(error.message);
  process.exit(1);
}

await consumer.run({ autoCommit: false, eachBatch: ({ batch }) => copy(batch).catch(fail) });
console.log('ready');
