import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { S3 } from '@aws-sdk/client-s3';
import type { TopicMetadata } from '../../ipc/client/client.js';
import { listOffsets } from '../../ipc/client/topics.js';
import { type BucketLocation, parseStoreUrl } from '../../ipc/store-url.js';
import { ensure } from '../load/ledger.js';
import { SHAPES } from '../load/shapes.js';
import { consumerOn, measureProducer, producerOn } from '../load/steps.js';
import { cost, observe, rate } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';
import { metricOf } from '../targets/metrics.js';

const TIERED = { 'remote.storage.enable': 'true' };
const EARLIEST_LOCAL = -4;
/** How much is written for each second that a trial is meant to last. */
const BYTES_PER_SECOND = 200e6;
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
    const client = new sdk.S3({ forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL) });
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

function uploadsEnded(trial: Trial): Promise<void> {
  return until('the last upload', async () => (await metricOf(trial.local, 'upload_lag_bytes')) === 0);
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

    // The first pass warms the server's cache and the SDK's code, for both sides alike.
    await objects.downloadRate();
    const plainRate = await objects.downloadRate();
    const consumer = await consumerOn(trial, topic, 1);
    const window = await observe(
      trial.cluster.pids,
      () => consumer.bytes,
      () => {
        consumer.start();
        return consumer.finish(ends);
      },
    );
    const readRate = window.count / window.seconds;
    return [
      rate('bandwidth', readRate / 1e6, 'MB/s'),
      { ...rate('plain download', plainRate / 1e6, 'MB/s'), better: null },
      rate('share of plain', (100 * readRate) / plainRate, '%'),
      cost('broker CPU', (window.cpuMs * 1e6) / window.count, 'ms/MB'),
    ];
  },
};

/** The broker's CPU covers every byte written, to the end of `drain`, so uploads that lag behind are not free. */
async function produceBulk(
  trial: Trial,
  topic: TopicMetadata,
  drain: () => Promise<void>,
): Promise<{ perSecond: number; cpuMsEach: number }> {
  const producer = await producerOn(trial, topic, SHAPES.bulk);
  let perSecond = 0;
  const whole = await observe(
    trial.cluster.pids,
    () => producer.records,
    async () => {
      producer.saturate();
      const { count, seconds } = await measureProducer(trial, producer);
      perSecond = count / seconds;
      await drain();
    },
  );
  await producer.ledger.verify(trial.client);
  return { perSecond, cpuMsEach: whole.cpuMs / whole.count };
}

export const tieredProduce: Scenario = {
  name: 'tiered-produce',
  summary: 'bulk to a tiered topic, beside bulk to an ordinary one (needs --store)',
  plan: { tiered: true, eagerHousekeeping: true },
  needs: 'millrace',
  async run(trial) {
    const { partitions } = SHAPES.bulk;
    const plain = await produceBulk(trial, await trial.topic(partitions), async () => {});
    await trial.deleteTopics();
    const { topic } = await Objects.create(trial, partitions, {});
    const tiered = await produceBulk(trial, topic, () => uploadsEnded(trial));
    return [
      rate('throughput', tiered.perSecond, 'records/s'),
      { ...rate('untiered', plain.perSecond, 'records/s'), better: null },
      rate('share of untiered', (100 * tiered.perSecond) / plain.perSecond, '%'),
      cost('broker CPU', tiered.cpuMsEach * 1000, 'µs/record'),
      { ...cost('untiered broker CPU', plain.cpuMsEach * 1000, 'µs/record'), better: null },
    ];
  },
};
