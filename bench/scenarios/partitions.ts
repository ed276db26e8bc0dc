import { setTimeout as sleep } from 'node:timers/promises';
import type { TopicMetadata } from '../../ipc/client/client.js';
import { produceRequest } from '../../ipc/client/records.js';
import { awaitTopic, partitionIndexes } from '../../ipc/client/topics.js';
import { Produce } from '../../ipc/kafka/apis/produce.js';
import { ensure } from '../load/ledger.js';
import { randomBatch, SHAPES } from '../load/shapes.js';
import { cost, memory, observe } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';
import { crashAndRecover } from './start-up.js';

const PARTITIONS = 10_000;
/** V8 gives back what a burst made it take only after some quiet seconds. */
const SETTLE_MS = 30_000;

/** A new topic with a record in each partition, or more where a write had to be repeated. */
export async function writtenTopic(trial: Trial, partitionCount: number): Promise<TopicMetadata> {
  const topic = await trial.topic(partitionCount);
  const records = randomBatch(SHAPES.single);
  await trial.client.askLeaders(topic.name, partitionIndexes(topic), (leader, led) => {
    const batches = led.map((index) => ({ index, records }));
    return leader.call(Produce, produceRequest(topic, batches));
  });
  return topic;
}

export const partitions: Scenario = {
  name: 'partitions',
  summary: '10,000 partitions: creating and writing to each, idling, and serving again after kill -9',
  needs: 'processes',
  fresh: true,
  async run(trial) {
    const startMs = performance.now();
    const topic = await writtenTopic(trial, PARTITIONS);
    const createMs = performance.now() - startMs;

    const settling = await observe(
      trial.cluster.pids,
      () => 0,
      () => sleep(1000),
    );
    await sleep(SETTLE_MS);
    const idle = await observe(
      trial.cluster.pids,
      () => 0,
      () => trial.duration(),
    );
    const ends = await awaitTopic(trial.client, topic.name);
    ensure(!ends.includes(0), 'a partition lacks the record that it acknowledged');
    const recoverMs = await crashAndRecover(trial, topic.name, ends);
    return [
      cost('create and write', createMs, 'ms'),
      memory('memory just after', settling),
      cost('idle CPU', idle.cpuMs / idle.seconds / 10, '% of a core'),
      memory('idle memory', idle),
      cost('serving after kill -9', recoverMs, 'ms'),
    ];
  },
};

export const partitionsWithFewFiles: Scenario = {
  ...partitions,
  name: 'partitions-few-files',
  summary: 'the same under ulimit -n 1024',
  needs: 'millrace',
  plan: { openFilesLimit: 1024 },
};
