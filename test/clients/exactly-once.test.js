// Consume-transform-produce pipelines on real clients, while their workers and the brokers are killed.
// ROUNDS makes this a longer run.
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { InitProducerId } from '#ipc/kafka/apis/init-producer-id.js';
import { buildBatch } from '#ipc/records/build.js';
import { check, clientOf, createTopic, produce, readValues } from '../support/client.js';
import { spawnCluster } from '../support/cluster.js';
import { launch, until } from '../support/process.js';
import { PYTHON, withoutConfluentKafka } from '../support/python.js';

const ROUNDS = Number(process.env.ROUNDS ?? 1);
const PARTITIONS = [0, 1];
const RECORDS_PER_STEP = 5;

const set = {
  'group.min.session.timeout.ms': 1000,
  'group.consumer.session.timeout.ms': 1500,
  'group.consumer.heartbeat.interval.ms': 200,
  'offsets.topic.num.partitions': 3,
  'transaction.state.log.num.partitions': 3,
};
const brokers = await spawnCluster(t, { shards: [1, 2, 1], set });
const bootstrap = brokers.map((broker) => broker.bootstrap).join();
const client = clientOf(t, bootstrap);
const script = (file) => fileURLToPath(new URL(`pipeline/${file}`, import.meta.url));

/** Starts its process again whenever that ends, as a supervisor would. */
class Worker {
  kills = 0;
  #isStopped = false;

  constructor(program, parameters) {
    this.stopped = this.#supervise(program, parameters);
  }

  /** Asks the process to die in its next transaction. It must have set its handler. */
  doom() {
    if (this.run.stdout.includes('ready')) this.run.child.kill('SIGUSR2');
  }

  stop() {
    this.#isStopped = true;
    this.run.child.kill('SIGKILL');
    return this.stopped;
  }

  async #supervise(program, parameters) {
    while (!this.#isStopped) {
      this.run = launch(program, parameters);
      const { child, stderr } = await this.run.ended;
      if (child.signalCode === 'SIGKILL') this.kills++;
      else t.comment(`${parameters[3]} ended: ${stderr.trim().split('\n').at(-1)}`);
    }
  }
}

class Pipeline {
  /** By partition. */
  inputs = PARTITIONS.map(() => []);

  static async start(name, workerCount, program, file, ...options) {
    for (const topic of [`${name}-in`, `${name}-out`]) await createTopic(client, topic, { partitions: 2 });
    const { producerId, producerEpoch } = check(await client.call(InitProducerId, {}));
    const workers = Array.from({ length: workerCount }, (_, index) => {
      return new Worker(program, [script(file), bootstrap, name, `${name}-${index}`, ...options]);
    });
    t.teardown(() => Promise.all(workers.map((worker) => worker.stop())));
    return Object.assign(new Pipeline(), { name, workers, producer: { producerId, producerEpoch } });
  }

  async feed() {
    for (const [partition, inputs] of this.inputs.entries()) {
      const values = Array.from({ length: RECORDS_PER_STEP }, (_, n) => `input ${partition} ${inputs.length + n}`);
      const header = { ...this.producer, baseSequence: inputs.length, timestamp: Date.now() };
      inputs.push(...values);
      const records = values.map((value) => ({ value }));
      await produce(client, `${this.name}-in`, partition, buildBatch({ ...header, records }));
    }
  }

  outputs(committedOnly = true) {
    return Promise.all(PARTITIONS.map((index) => readValues(client, `${this.name}-out`, index, { committedOnly })));
  }

  get expected() {
    return this.inputs.map((inputs) => inputs.map((value) => value.toUpperCase()));
  }

  caughtUp() {
    const lasts = this.expected.map((values) => values.at(-1));
    return until(async () => (await this.outputs()).every((values, partition) => values.includes(lasts[partition])));
  }

  async killWorkerInTransaction() {
    const kills = () => this.workers.reduce((sum, worker) => sum + worker.kills, 0);
    for (const before = kills(); kills() === before; await this.caughtUp()) {
      this.workers[0].doom();
      await this.feed();
    }
  }
}

// kafkajs cannot fence a member that has lost its partitions, so its pipeline has one worker.
const starting = [Pipeline.start('kafkajs', 1, process.execPath, 'kafkajs-worker.js')];
for (const protocol of withoutConfluentKafka ? [] : ['classic', 'consumer']) {
  starting.push(Pipeline.start(`librdkafka-${protocol}`, 2, PYTHON, 'librdkafka_worker.py', protocol));
}
const pipelines = await Promise.all(starting);
const all = (step) => Promise.all(pipelines.map((pipeline) => pipeline[step]()));

t.setTimeout(ROUNDS * 180_000);
for (let round = 0; round < ROUNDS; round++) {
  await all('killWorkerInTransaction');
  for (const broker of brokers) {
    // The workers are still busy with these records when the broker dies.
    await all('feed');
    await broker.kill();
    await all('feed');
    await broker.start();
    await all('caughtUp');
  }
}

// No test is declared earlier, since tap tears down once those that it knows have ended.
if (withoutConfluentKafka) t.test('librdkafka gives each input exactly once', { skip: withoutConfluentKafka });
for (const pipeline of pipelines) {
  t.test(`${pipeline.name} gives each input exactly once`, async (t) => {
    t.same(await pipeline.outputs(), pipeline.expected);
    t.ok((await pipeline.outputs(false)).flat().length > pipeline.expected.flat().length, 'some copies were aborted');
  });
}
