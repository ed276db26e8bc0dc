import type { TopicMetadata } from '../../ipc/client/client.js';
import { SHAPES } from '../load/shapes.js';
import { consumerOn, filledTopic, measureProducer, producerOn } from '../load/steps.js';
import { cost, type Measurement, observe, rate, throughput } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';
import { run } from '../targets/local.js';

const CONNECTIONS = 4;
/** How much is written for each second that a trial is meant to last. */
const BYTES_PER_SECOND = 400e6;
/** This much fits in Millrace's cache under the default --memory, as it does in the system's cache for Kafka. */
const CACHED_BYTES = 800e6;

function backlog(trial: Trial, factor = 1): ReturnType<typeof filledTopic> {
  return filledTopic(trial, factor * BYTES_PER_SECOND * trial.options.seconds);
}

async function drain(trial: Trial, topic: TopicMetadata, ends: readonly number[]): Promise<Measurement[]> {
  const consumer = await consumerOn(trial, topic, CONNECTIONS);
  const readAll = (): Promise<void> => {
    consumer.start();
    return consumer.finish(ends);
  };
  const window = await observe(trial.cluster.pids, () => consumer.records, readAll);
  return [...throughput(window, 'record'), rate('bandwidth', consumer.bytes / window.seconds / 1e6, 'MB/s')];
}

function readBackOf(name: string, summary: string, bytesOf: (seconds: number) => number): Scenario {
  return {
    name,
    summary,
    async run(trial) {
      const { topic, ends } = await filledTopic(trial, bytesOf(trial.options.seconds));
      return drain(trial, topic, ends);
    },
  };
}

export const readBack = readBackOf('read-back', 'write up to 800 MB of bulk, then read it from offset 0', (seconds) =>
  Math.min(CACHED_BYTES, BYTES_PER_SECOND * seconds),
);
export const largeReadBack = readBackOf(
  'read-back-large',
  'the same with 2.4 GB, which is more than the default --memory',
  () => 3 * CACHED_BYTES,
);

export const catchUp: Scenario = {
  name: 'catch-up',
  summary: "read the older half of a bulk topic whose files were dropped from the system's cache (Linux)",
  needs: 'processes',
  async run(trial) {
    const { topic, ends } = await backlog(trial, 2);
    const eachFile = [trial.local.directory, '-ignore_readdir_race', '-type', 'f', '-size', '+1M', '-exec'];
    await run('sync');
    await run('find', [...eachFile, 'dd', 'if={}', 'iflag=nocache', 'count=0', 'status=none', ';']);
    const halves = ends.map((end) => end / 2);
    return drain(trial, topic, halves);
  },
};

export const drainUnderLoad: Scenario = {
  name: 'backlog',
  summary: 'read a backlog from offset 0 while another topic takes small records at a quarter of --rate',
  async run(trial) {
    const { topic, ends } = await backlog(trial);
    const live = await producerOn(trial, await trial.topic(SHAPES.small.partitions), SHAPES.small);
    live.pace(trial.options.rate / 4);
    await trial.leadIn();
    live.latencies.reset();
    const figures = await drain(trial, topic, ends);
    await live.finish();
    await live.ledger.verify(trial.client);
    return [...figures, cost('live produce p99', live.latencies.percentileMs(99), 'ms')];
  },
};

function besideProducer(name: string, summary: string, consumerCount: number): Scenario {
  return {
    name,
    summary,
    async run(trial) {
      const topic = await trial.topic(SHAPES.bulk.partitions);
      const producer = await producerOn(trial, topic, SHAPES.bulk);
      const opening = Array.from({ length: consumerCount }, () => consumerOn(trial, topic, CONNECTIONS));
      const consumers = await Promise.all(opening);
      for (const consumer of consumers) consumer.start();
      producer.saturate();
      const delivered = (): number => consumers.reduce((sum, { records }) => sum + records, 0);
      const window = await measureProducer(trial, producer, delivered);
      await Promise.all(consumers.map((consumer) => consumer.finish(producer.ledger.ends())));
      await producer.ledger.verify(trial.client);
      return [...throughput(window, 'record'), cost('produce p99', producer.latencies.percentileMs(99), 'ms')];
    },
  };
}

export const tail = besideProducer('tail', 'records delivered to one consumer beside the bulk producer', 1);
export const fanOut = besideProducer('fan-out', 'records delivered to three consumers beside the bulk producer', 3);
