import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { S3 } from '@aws-sdk/client-s3';
import type { TopicMetadata } from '../../ipc/client/client.js';
import { listOffsets } from '../../ipc/client/topics.js';
import { type BucketLocation, parseStoreUrl } from '../../ipc/store-url.js';
import { ensure } from '../load/ledger.js';
import { randomBatch, SHAPES } from '../load/shapes.js';
import { consumerOn, ENDED_EARLY, producerOn } from '../load/steps.js';
import { cost, type Measurement, observe, rate, usageOf, type Window } from '../measure.js';
import { median } from '../report/results.js';
import type { Scenario, Trial } from '../scenario.js';
import { metricOf } from '../targets/metrics.js';

const TIERED = { 'remote.storage.enable': 'true' };
const EARLIEST_LOCAL = -4;
/** How much is written for each second that a trial is meant to last. */
const BYTES_PER_SECOND = 200e6;
const STORED_BYTES_PER_RECORD = randomBatch(SHAPES.bulk).length / SHAPES.bulk.recordsPerBatch;
const READ_PASSES = 5;
const POLL_MS = 100;
const PATIENCE_MS = 300_000;

async function until(what: string, holds: () => Promise<boolean>): Promise<void> {
  for (const endMs = performance.now() + PATIENCE_MS; !(await holds()); await sleep(POLL_MS)) {
    ensure(performance.now() < endMs, `${what} never happened`);
  }
}

/** One topic's objects, through the SDK alone. */
class Objects {
  private constructor(
    private readonly client: S3,
    private readonly location: BucketLocation,
    readonly topic: TopicMetadata,
  ) {}

  /** A new tiered topic. The trial waits for its objects to be removed, so that the bucket does not fill. */
  static async create(trial: Trial, partitions: number, settings: Record<string, string | number>): Promise<Objects> {
    const location = parseStoreUrl(trial.cluster.store ?? '') as BucketLocation;
    const sdk = await import('@aws-sdk/client-s3');
    const client = new sdk.S3({
      forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL),
      // The SDK would check an object's CRC32C in JavaScript, and so download at a fraction of its speed.
      responseChecksumValidation: 'WHEN_REQUIRED',
    });
    const objects = new Objects(client, location, await trial.topic(partitions, { ...TIERED, ...settings }));
    trial.defer(async () => {
      await trial.deleteTopics();
      await until('the removal of the objects', async () => (await objects.keys()).length === 0);
      client.destroy();
    });
    return objects;
  }

  async keys(): Promise<string[]> {
    const { bucket: Bucket, prefix } = this.location;
    const { Contents = [] } = await this.client.listObjectsV2({
      Bucket,
      Prefix: `${prefix}topics/${this.topic.topicId}/`,
    });
    return Contents.flatMap(({ Key }) => Key ?? []);
  }

  /** Bytes a second, for one object after another, with the bytes thrown away as they come. */
  async downloadRate(): Promise<number> {
    const keys = (await this.keys()).filter((key) => key.endsWith('.records'));
    const startMs = performance.now();
    let bytes = 0;
    for (const Key of keys) {
      const { Body } = await this.client.getObject({ Bucket: this.location.bucket, Key });
      for await (const piece of Body as Readable) bytes += piece.length;
    }
    return bytes / ((performance.now() - startMs) / 1000);
  }
}

function context(name: string, value: number, unit: string): Measurement {
  return { name, value, unit, better: null };
}

function uploadLag(trial: Trial): Promise<number> {
  return metricOf(trial.local, 'upload_lag_bytes');
}

function uploadsEnded(trial: Trial): Promise<void> {
  return until('the last upload', async () => (await uploadLag(trial)) === 0);
}

async function readFromBucket(trial: Trial, topic: TopicMetadata, ends: readonly number[]): Promise<Window> {
  const consumer = await consumerOn(trial, topic, 1);
  const downloadedBytes = (): Promise<number> => metricOf(trial.local, 'remote_downloaded_bytes_total');
  const before = await downloadedBytes();
  const window = await observe(
    trial.cluster.pids,
    () => consumer.bytes,
    () => {
      consumer.start();
      return consumer.finish(ends);
    },
  );
  ensure((await downloadedBytes()) - before >= window.count, 'a cache served the read; raise --seconds or --max-gib');
  return window;
}

export const tieredRead: Scenario = {
  name: 'tiered-read',
  summary: "one consumer reads a partition from the bucket, beside the SDK's plain download (needs --store)",
  plan: { tiered: true, eagerHousekeeping: true },
  needs: 'millrace',
  async run(trial) {
    const objects = await Objects.create(trial, 1, { 'local.retention.ms': 1 });
    const { topic } = objects;
    const maxBytes = Math.min(BYTES_PER_SECOND * trial.options.seconds, trial.budgetBytes);
    const producer = await producerOn(trial, topic, SHAPES['one-partition'], { maxBytes });
    producer.saturate();
    await producer.ended;
    await producer.finish();
    const ends = producer.ledger.ends();
    await until('eviction', async () => (await listOffsets(trial.client, topic.name, EARLIEST_LOCAL))[0] === ends[0]);

    // This pass only warms the server's cache. The others alternate, so that a slow spell falls on both sides.
    await objects.downloadRate();
    const plainRates: number[] = [];
    const reads: Window[] = [];
    while (reads.length < READ_PASSES) {
      plainRates.push(await objects.downloadRate());
      reads.push(await readFromBucket(trial, topic, ends));
    }
    const readRates = reads.map(({ count, seconds }) => count / seconds);
    const [readRate, plainRate] = [median(readRates), median(plainRates)] as [number, number];
    return [
      rate('bandwidth', readRate / 1e6, 'MB/s'),
      context('plain download', plainRate / 1e6, 'MB/s'),
      rate('share of plain', (100 * readRate) / plainRate, '%'),
      context('first pass', (readRates[0] as number) / 1e6, 'MB/s'),
      cost('broker CPU', median(reads.map(({ cpuMs, count }) => (cpuMs * 1e6) / count)) as number, 'ms/MB'),
    ];
  },
};

interface Produced {
  readonly acknowledgedPerSecond: number;
  /** The same, less the records by which the uploads fell further behind. */
  readonly perSecond: number;
  /** What was waiting for its upload at the end. */
  readonly lagBytes: number;
  readonly cpuMsEach: number;
  /** NaN unless the bench started the store. */
  readonly storeCpuMsEach: number;
}

/** CPU times cover every byte written, to the end of the last upload, so uploads that lag behind are not free. */
async function produceBulk(trial: Trial, topic: TopicMetadata): Promise<Produced> {
  const { pids, storePid } = trial.cluster;
  const storePids = storePid === undefined ? [] : [storePid];
  const producer = await producerOn(trial, topic, SHAPES.bulk);
  const sample = async () => ({ lagBytes: await uploadLag(trial), records: producer.records, atMs: performance.now() });
  // The first request for metrics loads their library, which is no part of either load.
  await uploadsEnded(trial);
  const [brokerBefore, storeBefore] = [await usageOf(pids), await usageOf(storePids)];

  producer.saturate();
  await Promise.race([trial.leadIn(), producer.ended]);
  const first = await sample();
  await trial.durationOf(() => producer.records, producer.ended);
  const last = await sample();
  await producer.finish();
  await uploadsEnded(trial);

  const [broker, store] = [await usageOf(pids), await usageOf(storePids)];
  await producer.ledger.verify(trial.client);
  const [records, seconds] = [last.records - first.records, (last.atMs - first.atMs) / 1000];
  ensure(records > 0, ENDED_EARLY);
  const recordsBehind = Math.max(0, last.lagBytes - first.lagBytes) / STORED_BYTES_PER_RECORD;
  return {
    acknowledgedPerSecond: records / seconds,
    perSecond: Math.max(0, records - recordsBehind) / seconds,
    lagBytes: last.lagBytes,
    cpuMsEach: (broker.cpuMs - brokerBefore.cpuMs) / producer.records,
    storeCpuMsEach: (store.cpuMs - storeBefore.cpuMs) / producer.records,
  };
}

async function compareProduce(trial: Trial, tieredTopic: () => Promise<TopicMetadata>): Promise<Measurement[]> {
  const plain = await produceBulk(trial, await trial.topic(SHAPES.bulk.partitions));
  await trial.deleteTopics();
  const tiered = await produceBulk(trial, await tieredTopic());
  return [
    rate('throughput', tiered.perSecond, 'records/s'),
    context('untiered', plain.perSecond, 'records/s'),
    rate('share of untiered', (100 * tiered.perSecond) / plain.perSecond, '%'),
    context('acknowledged', tiered.acknowledgedPerSecond, 'records/s'),
    cost('upload lag at the end', tiered.lagBytes / 1e6, 'MB'),
    cost('broker CPU', tiered.cpuMsEach * 1000, 'µs/record'),
    context('untiered broker CPU', plain.cpuMsEach * 1000, 'µs/record'),
    context('store CPU', tiered.storeCpuMsEach * 1000, 'µs/record'),
  ];
}

export const tieredProduce: Scenario = {
  name: 'tiered-produce',
  summary: 'bulk to a tiered topic, beside bulk to an ordinary one (needs --store)',
  plan: { tiered: true, eagerHousekeeping: true },
  needs: 'millrace',
  run: (trial) => compareProduce(trial, async () => (await Objects.create(trial, SHAPES.bulk.partitions, {})).topic),
};

export const tieredDiscard: Scenario = {
  name: 'tiered-discard',
  summary: "the same with an S3 server that discards what it gets, to leave a store's own work aside",
  plan: { tiered: 'discarding', eagerHousekeeping: true },
  needs: 'millrace',
  run: (trial) => compareProduce(trial, () => trial.topic(SHAPES.bulk.partitions, TIERED)),
};
