/** Transactions of both flows commit, abort, time out and are fenced. Readers must see each whole or not at all. */
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { OffsetFetch } from '#ipc/kafka/apis/offset-fetch.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { expectError, SimulatedClient } from '../client.js';
import { EARLIEST, LATEST, SimulatedConsumer } from '../consumer.js';
import { demand } from '../invariants.js';
import { committedRecords, readCommitted, TransactionalProducer } from '../transactional.js';

const TOPIC = 'transactions';
const PARTITIONS = [0, 1];
const READ_COMMITTED = 1;
/** What a producer may be told once its transaction has timed out. */
const FENCED = [0, ErrorCode.producerFenced, ErrorCode.invalidProducerEpoch];

export const chance = 0.4;

export function prepare() {
  return {
    settings: { 'transaction.abort.timed.out.transaction.cleanup.interval.ms': '500', 'log.cleaner.backoff.ms': '400' },
  };
}

/** Runs one transaction, and returns whether its producer can go on. */
async function transact(producer, transaction, random) {
  const succeeded = ({ errorCode }) => {
    expectError(errorCode, FENCED, `transaction ${transaction.name}`);
    return errorCode === 0;
  };
  for (let count = 1 + random.below(3); count > 0; count--) {
    const record = { value: `${transaction.name} ${count}`.padEnd(150), partition: random.pick(PARTITIONS) };
    const result = await producer.write(TOPIC, record.partition, [record.value]);
    if (!succeeded(result)) return false;
    transaction.records.push({ ...record, offset: result.baseOffset });
  }
  if (random.chance(0.4)) {
    if (!succeeded(await producer.commitOffset(producer.transactionalId, TOPIC, transaction.number))) return false;
    transaction.hasOffset = true;
  }
  if (random.chance(0.1)) return false;
  transaction.mayCommit = random.chance(0.7);
  const isEnded = succeeded(await producer.end(transaction.mayCommit));
  transaction.isCommitted = transaction.mayCommit && isEnded;
  return isEnded;
}

async function produce(scenario, id, transactions) {
  const { random } = scenario.cluster;
  const client = scenario.newClient();
  do {
    const options = { raisesEpochs: random.chance(0.5), timeoutMs: random.pick([1500, 20_000]) };
    const producer = new TransactionalProducer(client, id, options);
    expectError((await producer.init()).errorCode, [0], `starting ${id}`);
    for (let goesOn = true; goesOn && scenario.isFaulty; await client.pause(random.pick([2, 600]))) {
      const number = transactions.size;
      const transaction = { id, number, name: `${id}:${number}`, records: [], mayCommit: false, isCommitted: false };
      transactions.set(transaction.name, transaction);
      goesOn = await transact(producer, transaction, random);
    }
  } while (scenario.isFaulty);
}

function noteRead(transactions, value) {
  const transaction = transactions.get(value.split(' ')[0]);
  demand(transaction.mayCommit, 'no aborted reads', () => `${value.trim()} was read`);
  transaction.wasRead = true;
}

async function tail(scenario, partition, transactions) {
  const consumer = new SimulatedConsumer(scenario.newClient(), TOPIC, partition, READ_COMMITTED);
  for (let offset = 0; scenario.isFaulty; await consumer.client.pause(300)) {
    const fetched = await consumer.fetch(offset, { maxWaitMs: 200, maxBytes: 1000 });
    if (fetched.errorCode === 0)
      for (const { value } of committedRecords(fetched, offset)) noteRead(transactions, String(value));
    offset = fetched.errorCode === 0 ? fetched.next : await consumer.listOffset(EARLIEST);
  }
}

/** Cuts into open transactions too, and leaves followers that are down in need of a snapshot. */
async function trim(scenario) {
  const client = scenario.newClient();
  while (scenario.isFaulty) {
    await client.pause(4000);
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: -1 }] }];
    await client.send(await client.leaderOf(TOPIC, 0), DeleteRecords, { topics, timeoutMs: 1000 });
  }
}

async function verifyRecords(client, partition, transactions) {
  const consumer = new SimulatedConsumer(client, TOPIC, partition, READ_COMMITTED);
  const end = await new SimulatedConsumer(client, TOPIC, partition).listOffset(LATEST);
  // If the last stable offset sticks, the run fails for lack of progress.
  await client.retry(async () => (await consumer.listOffset(LATEST)) >= end);
  const start = await consumer.listOffset(EARLIEST);
  const values = await readCommitted(consumer, start);
  for (const value of values) noteRead(transactions, value);
  const expected = [...transactions.values()]
    .filter(({ isCommitted }) => isCommitted)
    .flatMap(({ records }) => records.filter((record) => record.partition === partition && record.offset >= start))
    .sort((a, b) => a.offset - b.offset)
    .map(({ value }) => value);
  const detail = () =>
    `partition ${partition} has ${values.map((each) => each.trim())}, not ${expected.map((each) => each.trim())}`;
  demand(`${values}` === `${expected}`, 'no lost or torn commit', detail);
}

async function verifyOffset(client, groupId, transactions) {
  const request = { groupId, requireStable: true, topics: [{ name: TOPIC, partitionIndexes: [0] }] };
  const { committedOffset } = await client.retry(async () => {
    client.forget();
    const response = await client.send(await client.coordinatorOf(groupId), OffsetFetch, request);
    const found = response?.errorCode === 0 && response.topics[0].partitions[0];
    return found?.errorCode === 0 && found;
  });
  const last = [...transactions.values()].findLast(
    ({ id, isCommitted, hasOffset }) => id === groupId && isCommitted && hasOffset,
  );
  const expected = last?.number ?? -1;
  demand(
    committedOffset === expected,
    'no lost or torn commit',
    () => `${groupId} is at ${committedOffset}, not ${expected}`,
  );
}

export async function run(scenario) {
  const { cluster } = scenario;
  const ids = ['one', 'two'];
  const transactions = new Map();
  // Every key is unique, so compaction may remove only aborted records and markers.
  const compaction = { 'cleanup.policy': 'compact,delete', 'min.cleanable.dirty.ratio': 0, 'delete.retention.ms': 0 };
  const configs = { 'segment.bytes': 2048, ...(cluster.random.chance(0.5) && compaction) };
  await cluster.createTopic(TOPIC, { partitions: PARTITIONS.length, configs });
  await Promise.all([
    ...ids.map((id) => produce(scenario, id, transactions)),
    ...PARTITIONS.map((partition) => tail(scenario, partition, transactions)),
    cluster.random.chance(0.3) && trim(scenario),
  ]);
  await scenario.calm;
  const client = new SimulatedClient(cluster);
  for (const partition of PARTITIONS) await verifyRecords(client, partition, transactions);
  for (const id of ids) await verifyOffset(client, id, transactions);
  for (const { name, wasRead, isCommitted } of transactions.values()) {
    demand(!wasRead || isCommitted, 'no definite failure for a committed transaction', () => `${name} was read`);
  }
}
