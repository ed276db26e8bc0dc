/** Idempotent producers, tailing consumers and DeleteRecords on one topic, checked record by record. */
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { SimulatedClient } from '../client.js';
import { EARLIEST, SimulatedConsumer } from '../consumer.js';
import { agree, demand } from '../invariants.js';
import { SimulatedProducer } from '../producer.js';

const TOPIC = 'records';

export const chance = 1;

/** Batches of many small records and short segments, or single records of a size that goes straight to a segment. */
const SHAPES = [
  { mostRecords: 3, largeChance: 0.05, largeBytes: [6000], segmentBytes: 16_384 },
  { mostRecords: 1, largeChance: 0.6, largeBytes: [8200, 10_000, 12_000], segmentBytes: 200_000 },
];

/** What clients have been told about one partition. */
class Ledger {
  values = new Map();
  offsets = new Map();
  /** Everything below has been acknowledged or read. */
  end = 0;
  /** The highest log start that was asked for, and the highest that was acknowledged. */
  mayStartAt = 0;
  mustStartAt = 0;

  constructor(partition) {
    this.partition = partition;
    this.name = `${TOPIC}/${partition}`;
  }

  note(offset, value) {
    const label = value.toString().trimEnd();
    agree(this.values, offset, label, 'one value per offset', () => `offset ${offset} of ${this.name}`);
    agree(this.offsets, label, offset, 'no duplicates', () => `the offset of ${label} in ${this.name}`);
    this.end = Math.max(this.end, offset + 1);
  }
}

async function produce(scenario, ledger, { mostRecords, largeChance, largeBytes }) {
  const { random } = scenario.cluster;
  const producer = await SimulatedProducer.create(scenario.newClient(), TOPIC, ledger.partition);
  let count = 0;
  const newSize = () => (random.chance(largeChance) ? random.pick(largeBytes) : 200);
  const newRecord = () => ({ value: `${producer.producerId}:${count++}`.padEnd(newSize()) });
  do {
    const groups = Array.from({ length: 1 + random.below(5) }, () =>
      Array.from({ length: 1 + random.below(mostRecords) }, newRecord),
    );
    await producer.send(
      groups.map((records) => producer.batch(records)),
      (index, offset) => groups[index].map(({ value }, delta) => ledger.note(offset + delta, value)),
    );
    if (random.chance(0.3)) producer.client.forget();
    await producer.client.pause(random.pick([5, 1000]));
  } while (scenario.isFaulty);
}

async function tail(scenario, ledger) {
  const { random, nodes } = scenario.cluster;
  const consumer = new SimulatedConsumer(scenario.newClient(), TOPIC, ledger.partition);
  while (scenario.isFaulty) {
    await consumer.client.pause(600);
    const offset = random.chance(0.5) ? ledger.end : random.below(ledger.end + 1);
    const options = { maxWaitMs: 200, maxBytes: 4000 };
    // Any node may be asked: a follower, or a leader that has been replaced and does not know it.
    const fetched = await (random.chance(0.5)
      ? consumer.fetch(offset, options)
      : consumer.fetchFrom(random.below(nodes.length), offset, options));
    const isMissing = fetched.errorCode === ErrorCode.offsetOutOfRange && offset >= ledger.mayStartAt;
    demand(!isMissing, 'no acknowledged loss', () => `offset ${offset} of ${ledger.name} is out of range`);
    for (const record of fetched.stored) ledger.note(record.offset, record.value);
  }
}

/** Moves the log start past followers that are down, which then need a snapshot. */
async function trim(scenario, ledger) {
  const client = scenario.newClient();
  while (scenario.isFaulty) {
    await client.pause(3000);
    const offset = Math.max(0, ledger.end - client.random.below(10));
    ledger.mayStartAt = Math.max(ledger.mayStartAt, offset);
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: ledger.partition, offset }] }];
    const response = await client.send(await client.leaderOf(TOPIC, ledger.partition), DeleteRecords, {
      topics,
      timeoutMs: 1000,
    });
    if (response?.topics[0].partitions[0].errorCode === 0) ledger.mustStartAt = Math.max(ledger.mustStartAt, offset);
    else client.forget();
  }
}

async function verify(cluster, ledger) {
  const consumer = new SimulatedConsumer(new SimulatedClient(cluster), TOPIC, ledger.partition);
  const start = await consumer.listOffset(EARLIEST);
  const { name, end, mustStartAt, mayStartAt } = ledger;
  const startDetail = () => `${name} starts at ${start}, not within ${mustStartAt} to ${mayStartAt}`;
  demand(start >= mustStartAt && start <= mayStartAt, 'the log start is as asked', startDetail);
  const records = await consumer.readAll();
  // A DeleteRecords that timed out may have committed meanwhile.
  if ((await consumer.listOffset(EARLIEST)) !== start) return verify(cluster, ledger);
  for (const { offset, value } of records) ledger.note(offset, value);
  const detail = () => `${name} holds ${records.length} records from ${start}, but was acknowledged up to ${end}`;
  demand(records.length === end - start, 'no acknowledged loss', detail);
}

export async function run(scenario) {
  const { cluster } = scenario;
  const { random } = cluster;
  const ledgers = Array.from({ length: 1 + random.below(3) }, (_, partition) => new Ledger(partition));
  const shape = SHAPES[Number(random.chance(0.3))];
  const configs = { 'segment.bytes': shape.segmentBytes, 'min.insync.replicas': random.pick([1, 1, 2]) };
  await cluster.createTopic(TOPIC, { partitions: ledgers.length, configs });
  await Promise.all(
    ledgers.map(async (ledger) => {
      const tasks = [produce, tail, ...[produce, trim].filter(() => random.chance(0.5))];
      await Promise.all(tasks.map((task) => task(scenario, ledger, shape)));
      await scenario.calm;
      await verify(cluster, ledger);
    }),
  );
}
