/** A table of keys on a compacted topic. Whichever replica leads in the end, it must read as it was written. */
import { SimulatedClient } from '../client.js';
import { SimulatedConsumer } from '../consumer.js';
import { demand } from '../invariants.js';
import { SimulatedProducer } from '../producer.js';

const TOPIC = 'table';
const KEY_COUNT = 12;

export const chance = 0.3;

export function prepare(random) {
  const mapBytes = random.pick([200, 100_000]);
  return { settings: { 'log.cleaner.backoff.ms': '400', 'log.cleaner.dedupe.buffer.size': String(mapBytes) } };
}

function tableOf(records) {
  const latest = new Map(records.map(({ key, value }) => [String(key), value?.toString().trimEnd()]));
  return JSON.stringify([...latest].filter(([, value]) => value !== undefined).sort());
}

export async function run(scenario) {
  const { cluster } = scenario;
  const { random } = cluster;
  const configs = {
    'cleanup.policy': 'compact',
    'segment.bytes': 8000,
    'min.cleanable.dirty.ratio': 0.1,
    'delete.retention.ms': random.pick([0, 500]),
  };
  await cluster.createTopic(TOPIC, { configs });
  const producer = await SimulatedProducer.create(scenario.newClient(), TOPIC);
  const written = [];
  do {
    const records = Array.from({ length: 1 + random.below(4) }, (_, index) => ({
      key: `key${random.below(KEY_COUNT)}`,
      value: random.chance(0.3) ? null : String(written.length + index).padEnd(900),
    }));
    await producer.send([producer.batch(records)]);
    written.push(...records);
    await producer.client.pause(random.pick([10, 300]));
  } while (scenario.isFaulty);
  await scenario.calm;

  // A reader that is slower than delete.retention.ms may miss a tombstone, in Kafka too, so the logs must be at rest.
  const consumer = new SimulatedConsumer(new SimulatedClient(cluster), TOPIC);
  const read = async () => {
    const records = await consumer.readAll();
    for (const { offset, key, value } of records) {
      const isRight = tableOf([{ key, value }]) === tableOf([written[offset]]);
      demand(isRight, 'one value per offset', () => `offset ${offset} of ${TOPIC} changed`);
    }
    return { table: tableOf(records), offsets: records.map(({ offset }) => offset).join() };
  };
  let before = await read();
  for (let after = await read(); after.offsets !== before.offsets; after = await read()) before = after;
  demand(
    before.table === tableOf(written),
    'compaction keeps the table',
    () => `${before.table} is not ${tableOf(written)}`,
  );
}
