import { setTimeout as sleep } from 'node:timers/promises';
/** Steps that scenarios share. */
import type { Client, TopicMetadata } from '../../ipc/client/client.js';
import { observe, type Window } from '../measure.js';
import type { Trial } from '../scenario.js';
import { Consumer } from './consumer.js';
import { ensure } from './ledger.js';
import { Producer, type ProducerOptions } from './producer.js';
import { routesOf } from './routes.js';
import { SHAPES, type Shape } from './shapes.js';

/** A partition's first writes make its files, fault in Kafka's indexes and set up its followers. */
const FIRST_BATCHES = 8;
const FIRST_ANSWERS_MS = 300_000;

export const ENDED_EARLY = 'the load ended before it was measured; raise --max-gib';

export async function producerOn(
  trial: Trial,
  topic: TopicMetadata,
  shape: Shape,
  options: Partial<ProducerOptions> & { readonly client?: Client } = {},
): Promise<Producer> {
  const producer = new Producer(topic, shape, { maxBytes: trial.budgetBytes, ...options });
  trial.defer(() => producer.close());
  return producer.connect(await routesOf(options.client ?? trial.client, topic));
}

export async function consumerOn(
  trial: Trial,
  topic: TopicMetadata,
  connections: number,
  onBatch?: (partition: number, offset: number) => void,
): Promise<Consumer> {
  const consumer = new Consumer(topic, onBatch);
  trial.defer(() => consumer.close());
  return consumer.connect(await routesOf(trial.client, topic), connections);
}

/** Measures a running producer for the trial's time, or until its bytes are spent, and then stops it. */
export async function measureProducer(
  trial: Trial,
  producer: Producer,
  counter = (): number => producer.records,
): Promise<Window> {
  const firstRecords = FIRST_BATCHES * producer.shape.partitions * producer.shape.recordsPerBatch;
  const giveUpMs = performance.now() + FIRST_ANSWERS_MS;
  let hasEnded = false;
  void producer.ended.then(() => {
    hasEnded = true;
  });
  while (producer.records < firstRecords && !hasEnded) {
    ensure(performance.now() < giveUpMs, `the first ${firstRecords} records took over ${FIRST_ANSWERS_MS / 1000} s`);
    await sleep(10);
  }
  await Promise.race([trial.leadIn(), producer.ended]);
  producer.latencies.reset();
  const window = await observe(trial.cluster.pids, counter, () => trial.durationOf(counter, producer.ended));
  await producer.finish();
  ensure(window.count > 0, ENDED_EARLY);
  return window;
}

/** Runs a shape flat out on a new topic, and checks what was stored. */
export async function saturate(trial: Trial, shape: Shape, client = trial.client): Promise<[Window, Producer]> {
  const producer = await producerOn(trial, await trial.topic(shape.partitions), shape, { client });
  producer.saturate();
  const window = await measureProducer(trial, producer);
  await producer.ledger.verify(trial.client);
  return [window, producer];
}

/** A new topic that holds `bytes` of the bulk shape, or all that the trial may write. */
export async function filledTopic(trial: Trial, bytes: number): Promise<{ topic: TopicMetadata; ends: number[] }> {
  const topic = await trial.topic(SHAPES.bulk.partitions);
  const producer = await producerOn(trial, topic, SHAPES.bulk, { maxBytes: Math.min(bytes, trial.budgetBytes) });
  producer.saturate();
  await producer.ended;
  await producer.finish();
  await producer.ledger.verify(trial.client);
  return { topic, ends: producer.ledger.ends() };
}
