/** A topic that retention keeps short, with a reader that races it at the log start. */
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { EARLIEST, LATEST, SimulatedConsumer } from '../consumer.js';
import { demand } from '../invariants.js';
import { SimulatedProducer } from '../producer.js';

const TOPIC = 'retained';
const RECORD_BYTES = 1500;
const SEGMENT_BYTES = 8000;
const RETAINED_RECORDS = 10;

export const chance = 0.3;

export function prepare() {
  return { settings: { 'log.retention.check.interval.ms': '300' } };
}

async function produce(scenario) {
  const producer = await SimulatedProducer.create(scenario.newClient(), TOPIC);
  let count = 0;
  do {
    const [offset] = await producer.send([producer.batch([{ value: String(count).padEnd(RECORD_BYTES) }])]);
    demand(offset === count, 'no duplicates', () => `record ${count} of ${TOPIC} got offset ${offset}`);
    count++;
    await producer.client.pause(scenario.cluster.random.pick([10, 200]));
  } while (scenario.isFaulty);
  return count;
}

async function chase(scenario) {
  const consumer = new SimulatedConsumer(scenario.newClient(), TOPIC);
  while (scenario.isFaulty) {
    await consumer.client.pause(300);
    const start = await consumer.listOffset(EARLIEST);
    const { errorCode, stored } = await consumer.fetch(start);
    const isExact = stored.every(({ offset, value }, index) => offset === start + index && Number(value) === offset);
    demand(isExact, 'one value per offset', () => `a read of ${TOPIC} from ${start} has a gap or a wrong record`);
    if (errorCode !== ErrorCode.offsetOutOfRange) continue;
    const later = await consumer.listOffset(EARLIEST);
    demand(
      later > start,
      'no acknowledged loss',
      () => `offset ${start} of ${TOPIC} is out of range, but is its start`,
    );
  }
}

export async function run(scenario) {
  const { cluster } = scenario;
  const byTime = cluster.random.chance(0.5);
  const limit = byTime ? { 'retention.ms': 1500 } : { 'retention.bytes': RETAINED_RECORDS * (RECORD_BYTES + 200) };
  await cluster.createTopic(TOPIC, { configs: { 'segment.bytes': SEGMENT_BYTES, ...limit } });
  const [count] = await Promise.all([produce(scenario), chase(scenario), scenario.calm]);

  const consumer = new SimulatedConsumer(scenario.newClient(), TOPIC);
  const mostKept = byTime ? 0 : 2 * RETAINED_RECORDS;
  await consumer.client.retry(async () => count - (await consumer.listOffset(EARLIEST)) <= mostKept);
  const [start, end] = [await consumer.listOffset(EARLIEST), await consumer.listOffset(LATEST)];
  const keepsEnough = byTime || end - start >= Math.min(count, RETAINED_RECORDS / 2);
  demand(end === count && keepsEnough, 'no acknowledged loss', () => `${TOPIC} holds ${start} to ${end} of ${count}`);
}
