import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fetchPartitions, visibleRecords } from '../../ipc/client/records.js';
import { EARLIEST, listOffsets } from '../../ipc/client/topics.js';
import { buildBatch } from '../../ipc/records/build.js';
import { ensure } from '../load/ledger.js';
import { SHAPES, type Shape } from '../load/shapes.js';
import { measureProducer, producerOn } from '../load/steps.js';
import { cost, MEBIBYTE, memory, observe, rate } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';

const BACKGROUND: Shape = { ...SHAPES.bulk, partitions: 2, connections: 2, partitionsPerRequest: 1 };
const BACKGROUND_RECORDS_PER_SECOND = 20_000;
const SEGMENTS = { 'segment.bytes': 4 * MEBIBYTE, 'file.delete.delay.ms': 100 };

function keyedBatch(): Buffer {
  const records = Array.from({ length: BACKGROUND.recordsPerBatch }, (_, index) => ({
    key: `key-${index}`,
    value: randomBytes(BACKGROUND.recordBytes),
  }));
  return buildBatch({ records, timestamp: Date.now() });
}

/** The p99 of a steady small load beside two bulky topics, which are written alike whether or not they are tidied. */
async function p99Beside(trial: Trial, isTidied: boolean): Promise<number> {
  const tidied = (settings: object): typeof SEGMENTS => ({ ...SEGMENTS, ...(isTidied ? settings : {}) });
  const trimmed = await trial.topic(BACKGROUND.partitions, tidied({ 'retention.bytes': 4 * MEBIBYTE }));
  const compacted = await trial.topic(BACKGROUND.partitions, tidied({ 'cleanup.policy': 'compact' }));
  const live = await producerOn(trial, await trial.topic(SHAPES.small.partitions), SHAPES.small);
  const background = [
    await producerOn(trial, trimmed, BACKGROUND),
    await producerOn(trial, compacted, BACKGROUND, { batch: keyedBatch() }),
  ];
  for (const producer of background) producer.pace(BACKGROUND_RECORDS_PER_SECOND);
  await sleep(1000);
  live.pace(trial.options.rate / 4);
  await measureProducer(trial, live);
  await Promise.all(background.map((producer) => producer.finish()));
  await live.ledger.verify(trial.client);

  const [start] = await listOffsets(trial.client, trimmed.name, EARLIEST);
  const [head] = await fetchPartitions(trial.client, compacted.name, new Map([[0, 0]]));
  const firstKept = head && visibleRecords(head, 0).records[0]?.offset;
  ensure((start !== 0) === isTidied, `retention ${isTidied ? 'did not run' : 'ran unasked'}`);
  ensure((firstKept !== 0) === isTidied, `compaction ${isTidied ? 'did not run' : 'ran unasked'}`);
  return live.latencies.percentileMs(99);
}

export const housekeeping: Scenario = {
  name: 'housekeeping',
  summary: 'produce p99 at a quarter of --rate, with and without retention and compaction of 40 MB/s beside it',
  plan: { eagerHousekeeping: true },
  needs: 'processes',
  async run(trial) {
    const [without, tidied] = [await p99Beside(trial, false), await p99Beside(trial, true)];
    return [cost('p99 with', tidied, 'ms'), cost('p99 without', without, 'ms')];
  },
};

export const endurance: Scenario = {
  name: 'endurance',
  summary: 'bulk with retention on, comparing its first and last fifth; meant for --seconds 600',
  plan: { eagerHousekeeping: true },
  needs: 'processes',
  fresh: true,
  async run(trial) {
    const { partitions } = SHAPES.bulk;
    const retentionBytes = Math.floor(trial.budgetBytes / partitions / 4);
    const settings = { ...SEGMENTS, 'segment.bytes': 64 * MEBIBYTE, 'retention.bytes': retentionBytes };
    const topic = await trial.topic(partitions, settings);
    const producer = await producerOn(trial, topic, SHAPES.bulk, { maxBytes: Infinity });
    const fifths = (count: number): ReturnType<typeof observe> =>
      observe(
        trial.cluster.pids,
        () => producer.records,
        () => Promise.race([sleep(count * trial.options.seconds * 200, null, { ref: false }), producer.ended]),
      );
    producer.saturate();
    const [first, , last] = [await fifths(1), await fifths(3), await fifths(1)];
    await producer.finish();
    await producer.ledger.verify(trial.client);
    return [
      rate('throughput at last', last.count / last.seconds, 'records/s'),
      rate('throughput at first', first.count / first.seconds, 'records/s'),
      ...producer.latencies.measurements(),
      memory('memory at last', last),
      memory('memory at first', first),
    ];
  },
};
