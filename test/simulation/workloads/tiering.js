/** A tiered partition with transactions, and perhaps compaction or DeleteRecords, on a store that fails and stalls. */
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { SimulatedClient } from '../client.js';
import { EARLIEST, SimulatedConsumer } from '../consumer.js';
import { agree, demand } from '../invariants.js';
import { SimulatedProducer } from '../producer.js';
import { isUploaded, publishedIn, TIERED, withBucket } from '../tiered.js';
import { committedRecords, TransactionalProducer } from '../transactional.js';

export const TOPIC = 'tiered';
export const chance = 0.3;

/** What clients have been told. */
class Ledger {
  values = new Map();
  /** The offsets that must stay readable unless they are deleted. */
  kept = new Set();
  end = 0;
  mayStartAt = 0;

  note(offset, value) {
    agree(this.values, offset, String(value).trimEnd(), 'one value per offset', () => `offset ${offset} of ${TOPIC}`);
    this.end = Math.max(this.end, offset + 1);
  }
}

export function prepare(random) {
  const settings = { 'remote.log.scrub.interval.ms': '1500', 'log.cleaner.backoff.ms': '300' };
  return { ...withBucket({ settings }), state: { ledger: new Ledger(), isCompacted: random.chance(0.4) } };
}

async function produce(scenario, { ledger, isCompacted }) {
  const { random } = scenario.cluster;
  const producer = await SimulatedProducer.create(scenario.newClient(), TOPIC);
  const latest = new Map();
  for (let count = 0; count === 0 || scenario.isFaulty; await producer.client.pause(random.pick([20, 400]))) {
    const records = Array.from({ length: 1 + random.below(4) }, () => ({
      key: `key ${random.below(12)}`,
      value: `plain ${count++}`.padEnd(random.chance(0.05) ? 5000 : 300),
    }));
    const [first] = await producer.send([producer.batch(records)]);
    for (const [delta, { key, value }] of records.entries()) {
      ledger.note(first + delta, value);
      ledger.kept.add(first + delta);
      if (isCompacted) ledger.kept.delete(latest.get(key));
      latest.set(key, first + delta);
    }
  }
}

async function transact(scenario, { ledger }) {
  const { random } = scenario.cluster;
  const producer = new TransactionalProducer(scenario.newClient(), 'tiering');
  const succeed = async (step) => {
    const result = await step;
    demand(result.errorCode === 0, 'only expected errors', () => `a transaction got error ${result.errorCode}`);
    return result;
  };
  await succeed(producer.init());
  for (let count = 0; scenario.isFaulty; await producer.client.pause(300)) {
    const commits = random.chance(0.5);
    for (let left = 1 + random.below(3); left > 0; left--, await producer.client.pause(200)) {
      const value = `${commits ? 'committed' : 'aborted'} ${count++}`;
      const { baseOffset } = await succeed(producer.write(TOPIC, 0, [value]));
      ledger.note(baseOffset, value);
      if (commits) ledger.kept.add(baseOffset);
    }
    await succeed(producer.end(commits));
  }
}

function checkFetched(ledger, fetched, offset) {
  const records = committedRecords(fetched, offset);
  for (const { offset: at, value } of records) {
    demand(!String(value).startsWith('aborted'), 'no aborted reads', () => `offset ${at} of ${TOPIC} was shown`);
    ledger.note(at, value);
  }
  return records;
}

async function readAtRandom(scenario, { ledger }) {
  const consumer = new SimulatedConsumer(scenario.newClient(), TOPIC, 0, 1);
  while (scenario.isFaulty) {
    await consumer.client.pause(200);
    const offset = consumer.client.random.below(ledger.end + 1);
    const fetched = await consumer.fetch(offset, { maxWaitMs: 50, maxBytes: 2000 });
    if (fetched.errorCode === 0) checkFetched(ledger, fetched, offset);
    const isMissing = fetched.errorCode === ErrorCode.offsetOutOfRange && offset >= ledger.mayStartAt;
    demand(!isMissing, 'no acknowledged loss', () => `offset ${offset} of ${TOPIC} is out of range`);
  }
}

async function trim(scenario, { ledger }) {
  const client = scenario.newClient();
  for (await client.pause(4000); scenario.isFaulty; await client.pause(4000)) {
    const offset = client.random.below(ledger.end + 1);
    ledger.mayStartAt = Math.max(ledger.mayStartAt, offset);
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset }] }];
    await client.send(await client.leaderOf(TOPIC, 0), DeleteRecords, { topics, timeoutMs: 1000 });
    client.forget();
  }
}

async function troubleStore(scenario) {
  const { bucket, random, client } = scenario.cluster;
  while (scenario.isFaulty && scenario.faults.length > 0) {
    Object.assign(bucket, {
      fault: random.chance(0.15) ? 'unavailable' : null,
      failureRate: random.pick([0, 0, 0.05, 0.3]),
      maxLatencyMs: random.pick([2, 2, 30, 600]),
    });
    await client.pause(2000);
  }
  Object.assign(bucket, { fault: null, failureRate: 0, maxLatencyMs: 2 });
}

/** Whatever is removed, a restore must remain possible. */
function watchBucket(scenario) {
  const { cluster } = scenario;
  cluster.bucket.onStep = (kind) => {
    const topic = cluster.view?.topic(TOPIC);
    if (kind !== 'remove' || topic === undefined) return;
    try {
      const missing = publishedIn(cluster.bucket, topic.id)?.needed.find((key) => !cluster.bucket.objects.has(key));
      demand(missing === undefined, 'the bucket is whole', () => `${missing} is gone`);
    } catch (error) {
      scenario.fail(error);
    }
  };
}

/** Reads all of the partition with `read_committed`, from this cluster or from one that was restored from it. */
export async function verify(cluster, { ledger }) {
  const consumer = new SimulatedConsumer(new SimulatedClient(cluster), TOPIC, 0, 1);
  const start = await consumer.listOffset(EARLIEST);
  demand(start <= ledger.mayStartAt, 'no acknowledged loss', () => `${TOPIC} starts at ${start}`);
  const unseen = new Set([...ledger.kept].filter((offset) => offset >= start));
  for (let offset = start; offset < ledger.end;) {
    const fetched = await consumer.fetch(offset, { maxWaitMs: 100, maxBytes: 3000 });
    demand(fetched.errorCode === 0, 'no acknowledged loss', () => `offset ${offset} of ${TOPIC} is out of range`);
    for (const record of checkFetched(ledger, fetched, offset)) unseen.delete(record.offset);
    offset = fetched.next;
  }
  demand(unseen.size === 0, 'no acknowledged loss', () => `${TOPIC} lacks the offsets ${[...unseen]}`);
}

function isTidy(cluster) {
  const topic = cluster.view?.topic(TOPIC);
  if (topic === undefined || !isUploaded(cluster, TOPIC)) return false;
  const { needed, folder } = publishedIn(cluster.bucket, topic.id);
  return cluster.bucket.keys(folder).join() === needed.join();
}

export async function run(scenario, state) {
  const { cluster } = scenario;
  const compaction = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0.01, 'local.retention.bytes': 9000 };
  await cluster.createTopic(TOPIC, { configs: { ...TIERED, ...(state.isCompacted && compaction) } });
  watchBucket(scenario);
  const tasks = [produce, transact, readAtRandom, troubleStore];
  if (!state.isCompacted && cluster.random.chance(0.5)) tasks.push(trim);
  await Promise.all(tasks.map((task) => task(scenario, state)));
  await scenario.calm;
  await verify(cluster, state);
  await cluster.client.retry(() => isTidy(cluster));
  await verify(cluster, state);
  const complaint = cluster.nodes.flatMap(({ logs }) => logs).find(({ message }) => message.includes('tiered object'));
  demand(complaint === undefined, 'the bucket is whole', () => complaint.message);
}
