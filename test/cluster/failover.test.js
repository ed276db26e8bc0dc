// kafkajs against three real processes, each of which is in turn killed, frozen and restarted.
import { setTimeout as delay } from 'node:timers/promises';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import t from 'tap';
import { Metadata } from '#ipc/kafka/apis/metadata.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { buildBatch } from '#ipc/records/build.js';
import { connectionTo } from '../support/client.js';
import { spawnCluster } from '../support/cluster.js';
import { seedsOf } from '../support/kafkajs.js';
import { until } from '../support/process.js';

const TOPIC = 'orders';
const PROBES = 'probes';
const PARTITIONS = [0, 1, 2, 3, 4, 5];

t.setTimeout(180_000);
const brokers = await spawnCluster(t, { shards: [1, 2, 1] });
const retry = { retries: 1000, initialRetryTime: 30, maxRetryTime: 200 };
const kafka = new Kafka({
  brokers: brokers.flatMap(({ bootstrap }) => seedsOf(bootstrap)),
  logLevel: logLevel.NOTHING,
  retry,
});
const admin = kafka.admin();
const shape = { numPartitions: PARTITIONS.length, replicationFactor: 3 };
await admin.createTopics({ topics: [TOPIC, PROBES].map((topic) => ({ topic, ...shape })), timeout: 60_000 });

/** By partition: the values in the order of their acknowledgement, each of which must be at the offset of its index. */
const acknowledged = PARTITIONS.map(() => []);
const misplaced = [];
/** Those that reached the application, which then sends the same records again. */
const errors = [];
let isProducing = true;

const producer = kafka.producer({ idempotent: true, retry, createPartitioner: Partitioners.DefaultPartitioner });
await producer.connect();

async function produce(partition) {
  const values = acknowledged[partition];
  while (isProducing) {
    const messages = [0, 1, 2].map((delta) => ({ partition, value: `${partition}:${values.length + delta}` }));
    const sent = await producer.send({ topic: TOPIC, messages }).catch((error) => void errors.push(error.message));
    if (sent === undefined) continue;
    const [{ baseOffset }] = sent;
    if (Number(baseOffset) !== values.length) misplaced.push(`${messages[0].value} at ${baseOffset}`);
    values.push(...messages.map(({ value }) => value));
    await delay(10);
  }
}

const producing = Promise.all(PARTITIONS.map(produce));

function everyPartitionMovesOn() {
  // Two more batches, since one may have been acknowledged before the fault.
  const wanted = acknowledged.map(({ length }) => length + 6);
  return until(() => acknowledged.every(({ length }, partition) => length >= wanted[partition]));
}

/** Every node must say so, since one that has just been thawed may still tell what it knew before. */
async function everyReplicaIsInSync() {
  for (const { bootstrap } of brokers) {
    const connection = await connectionTo(t, bootstrap);
    await until(async () => {
      const { topics } = await connection.call(Metadata, { topics: [{ name: TOPIC }] });
      return topics[0].partitions.every(({ isrNodes, leaderId }) => leaderId >= 0 && isrNodes.length === 3);
    });
  }
}

/** kafkajs keeps to a connection that is open but frozen, so this asks the other nodes directly. */
async function othersTakeOver(frozen) {
  const others = brokers.filter((broker) => broker !== frozen);
  const connections = await Promise.all(others.map(({ bootstrap }) => connectionTo(t, bootstrap)));
  const records = buildBatch({ records: [{ value: 'probe' }], timestamp: Date.now() });
  for (const index of PARTITIONS) {
    const request = { timeoutMs: 1000, topicData: [{ name: PROBES, partitionData: [{ index, records }] }] };
    await until(async () => {
      const answers = await Promise.all(connections.map((connection) => connection.call(Produce, request, 9)));
      return answers.some(({ responses }) => responses[0].partitionResponses[0].errorCode === 0);
    });
  }
  await until(async () => {
    const { topics } = await connections[0].call(Metadata, { topics: [{ name: TOPIC }] });
    return topics[0].partitions.every(({ leaderId }) => others.some(({ flags }) => flags.nodeId === leaderId));
  });
}

async function carryOnWithout(broker, stopping) {
  await stopping;
  await everyPartitionMovesOn();
  await broker.start();
}

const FAULTS = {
  async SIGSTOP(broker) {
    broker.child.kill('SIGSTOP');
    await othersTakeOver(broker);
    broker.child.kill('SIGCONT');
    await everyPartitionMovesOn();
  },
  'kill -9': (broker) => carryOnWithout(broker, broker.kill()),
  'a clean stop': (broker) => carryOnWithout(broker, broker.stop()),
};

await everyPartitionMovesOn();
for (const [name, suffer] of Object.entries(FAULTS)) {
  await t.test(`writes carry on through ${name} of each node in turn`, async (t) => {
    errors.length = 0;
    for (const broker of brokers) {
      await everyReplicaIsInSync();
      await suffer(broker);
    }
    t.same(misplaced, []);
    if (name === 'a clean stop') t.same(errors, [], 'a rolling restart shows the application no error');
    t.same(
      brokers.map(({ isRunning, stderr }) => [isRunning, stderr]),
      new Array(3).fill([true, '']),
    );
  });
}

await t.test('every acknowledged record is there once, at its offset, and nothing else is', async (t) => {
  isProducing = false;
  await producing;
  const ends = await admin.fetchTopicOffsets(TOPIC);
  t.same(
    ends.sort((a, b) => a.partition - b.partition).map(({ high }) => Number(high)),
    acknowledged.map(({ length }) => length),
  );

  const read = PARTITIONS.map(() => []);
  const consumer = kafka.consumer({ groupId: 'audit', maxWaitTimeInMs: 100, retry });
  await consumer.subscribe({ topic: TOPIC, fromBeginning: true });
  await consumer.run({
    async eachBatch({ batch }) {
      for (const { offset, value } of batch.messages) read[batch.partition][Number(offset)] = String(value);
    },
  });
  await until(() => read.every(({ length }, partition) => length >= acknowledged[partition].length));
  await Promise.all([consumer.disconnect(), producer.disconnect(), admin.disconnect()]);
  t.same(read, acknowledged);
});
