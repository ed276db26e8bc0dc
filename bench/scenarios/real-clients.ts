import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { LATEST, listOffsets } from '../../ipc/client/topics.js';
import { Compression } from '../../ipc/records/batch.js';
import { ensure } from '../load/ledger.js';
import { chunks } from '../load/routes.js';
import { type Measurement, observe, throughput } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';

const PARTITIONS = 12;
const RECORDS_PER_ROUND = 1000;
const RECORD_BYTES_AT_MOST = 250;

/** Keyed JSON events of about 200 bytes. */
function events(count: number): { key: string; value: string }[] {
  return Array.from({ length: count }, (_, index) => {
    const [user, session] = [randomBytes(4).toString('hex'), randomBytes(16).toString('hex')];
    const page = `https://shop.example/catalogue/items/${index}`;
    const event = {
      type: 'page-view',
      user,
      session,
      page,
      agent: 'Mozilla/5.0 (X11; Linux x86_64)',
      time: Date.now(),
    };
    return { key: user, value: JSON.stringify(event) };
  });
}

/** `send` asks `more` before each round, and resolves once all that it sent is acknowledged. */
async function measureClient(
  trial: Trial,
  send: (topic: string, more: () => boolean) => Promise<void>,
): Promise<Measurement[]> {
  const { name } = await trial.topic(PARTITIONS);
  const endMs = performance.now() + trial.options.seconds * 1000;
  let records = 0;
  const more = (): boolean => {
    const goesOn = records === 0 || (performance.now() < endMs && records * RECORD_BYTES_AT_MOST < trial.budgetBytes);
    if (goesOn) records += RECORDS_PER_ROUND;
    return goesOn;
  };
  const window = await observe(
    trial.cluster.pids,
    () => records,
    () => send(name, more),
  );
  const stored = (await listOffsets(trial.client, name, LATEST)).reduce((sum, end) => sum + end);
  ensure(stored === records, `${records} records were acknowledged, but ${stored} are stored`);
  return throughput(window, 'record');
}

async function sendWithKcat(bootstrap: string, codec: string, topic: string, more: () => boolean): Promise<void> {
  // So many differ that no batch holds an event twice, which would flatter the codecs.
  const lines = events(30 * RECORDS_PER_ROUND).map(({ key, value }) => `${key}\t${value}\n`);
  const texts = chunks(lines, RECORDS_PER_ROUND).map((round) => Buffer.from(round.join('')));
  const flags = ['-P', '-b', bootstrap, '-t', topic, '-K', '\t', '-z', codec, '-X', 'enable.idempotence=true'];
  const kcat = spawn('kcat', flags, { stdio: ['pipe', 'ignore', 'inherit'] });
  function* rounds(): Generator<Buffer> {
    for (let round = 0; more(); round++) yield texts[round % texts.length] as Buffer;
  }
  const [[code]] = await Promise.all([once(kcat, 'exit'), pipeline(Readable.from(rounds()), kcat.stdin)]);
  ensure(code === 0, `kcat ended with status ${code}`);
}

async function sendWithKafkaJs(bootstrap: string, topic: string, more: () => boolean): Promise<void> {
  const { Kafka, logLevel } = (await import('kafkajs')).default;
  const kafka = new Kafka({ brokers: bootstrap.split(','), logLevel: logLevel.NOTHING });
  const producer = kafka.producer({ idempotent: true });
  const messages = events(RECORDS_PER_ROUND);
  await producer.connect();
  try {
    while (more()) await producer.send({ topic, messages });
  } finally {
    await producer.disconnect();
  }
}

export const realClientScenarios: Scenario[] = [
  ...Object.keys(Compression).map(
    (codec): Scenario => ({
      name: `kcat-${codec}`,
      summary: `librdkafka, idempotent, with keyed JSON events and the codec "${codec}" (needs kcat)`,
      run: (trial) => measureClient(trial, (...rest) => sendWithKcat(trial.client.options.bootstrap, codec, ...rest)),
    }),
  ),
  {
    name: 'kafkajs',
    summary: 'kafkajs, idempotent, with keyed JSON events (needs the kafkajs package)',
    run: (trial) => measureClient(trial, (...rest) => sendWithKafkaJs(trial.client.options.bootstrap, ...rest)),
  },
];
