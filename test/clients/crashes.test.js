// CRASHES and SEED make this a longer or a different run.
import t from 'tap';
import { visibleRecords } from '#ipc/client/records.js';
import { InitProducerId } from '#ipc/kafka/apis/init-producer-id.js';
import { buildBatch } from '#ipc/records/build.js';
import { spawnBroker } from '../support/broker.js';
import { check, clientOf, createTopic, fetchPartitions, produce, readPartition } from '../support/client.js';
import { until } from '../support/process.js';
import { seededRandom } from '../support/random.js';

const CRASHES = Number(process.env.CRASHES ?? 3);
const PARTITIONS = 6;
const WRITERS = 18;
const TOPIC = 'crashing';

t.test('repeated kill -9 under load loses, repeats and moves no record', { timeout: CRASHES * 60_000 }, async (t) => {
  const random = seededRandom(Number(process.env.SEED ?? 1));
  const broker = await spawnBroker(t, { shards: 2 });
  const client = clientOf(t, broker.bootstrap);
  await createTopic(client, TOPIC, { partitions: PARTITIONS, settings: { 'segment.bytes': 1 << 20 } });

  /** By partition and offset, the key and size of each record that was acknowledged, or that a reader saw. */
  const byPartition = () => Array.from({ length: PARTITIONS }, () => []);
  const [acknowledged, seen] = [byPartition(), byPartition()];
  const label = ({ key, value }) => `${key} ${value.length}`;
  let batches = 0;
  let records = 0;
  let isRunning = true;

  async function write(writer) {
    const partition = writer % PARTITIONS;
    const { producerId, producerEpoch } = check(await client.call(InitProducerId, {}));
    for (let baseSequence = 0; isRunning; batches++) {
      // Mostly small batches, and now and then one that spans many blocks.
      const valueBytes = random.chance(0.03) ? random.below(60_000) : random.below(300);
      const sent = Array.from({ length: 1 + random.below(8) }, (_, index) => {
        const key = `${writer}-${baseSequence + index}`;
        return { key, value: Buffer.alloc(valueBytes, key) };
      });
      const batch = buildBatch({ records: sent, timestamp: Date.now(), producerId, producerEpoch, baseSequence });
      const offset = await produce(client, TOPIC, partition, batch);
      for (const [index, record] of sent.entries()) acknowledged[partition][offset + index] = label(record);
      baseSequence += sent.length;
      records += sent.length;
    }
  }

  async function read() {
    const reader = clientOf(t, broker.bootstrap);
    while (isRunning) {
      const offsets = new Map(seen.map(({ length }, partition) => [partition, length]));
      for (const fetched of await fetchPartitions(reader, TOPIC, offsets, { maxWaitMs: 20 })) {
        const log = seen[fetched.partitionIndex];
        for (const record of visibleRecords(fetched, log.length).records) log[record.offset] = label(record);
      }
    }
  }

  async function crashRepeatedly() {
    for (let crash = 0; crash <= CRASHES; crash++) {
      const target = batches + random.between(100, 400);
      await until(() => batches >= target || !isRunning);
      if (crash === CRASHES || !isRunning) return;
      await broker.kill();
      await broker.start({ shards: 1 + random.below(3) });
    }
  }

  const tasks = [crashRepeatedly(), read(), ...Array.from({ length: WRITERS }, (_, writer) => write(writer))];
  await Promise.race(tasks).finally(() => {
    isRunning = false;
  });
  await Promise.all(tasks);

  let stored = 0;
  for (let partition = 0; partition < PARTITIONS; partition++) {
    const log = await readPartition(client, TOPIC, partition);
    const labels = log.map(label);
    stored += log.length;
    const firstDifference = (expected) => [...expected].findIndex((text, offset) => text !== labels[offset]);
    t.equal(firstDifference(acknowledged[partition]), -1, 'each record is where its acknowledgement said');
    t.equal(firstDifference(seen[partition]), -1, 'what was once read stays');
    t.ok(
      log.every(({ offset, key, value }, index) => offset === index && value.equals(Buffer.alloc(value.length, key))),
    );
  }
  t.equal(stored, records, 'retries added nothing');
});
