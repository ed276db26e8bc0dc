// Well-formed requests with arbitrary content, against the real process. FUZZ_RUNS and FUZZ_SEED make a longer run.
import * as fc from 'fast-check';
import t from 'tap';
import { ApiVersions } from '#ipc/kafka/apis/api-versions.js';
import { buildBatch } from '#ipc/records/build.js';
import { Router } from '#src/gateway/router.js';
import { features, handlers } from '#src/kafka/index.js';
import { spawnBroker } from '../support/broker.js';
import { clientOf, createTopic, produceValues, readValues } from '../support/client.js';
import { seededRandom } from '../support/random.js';
import { RawClient } from '../support/raw-client.js';
import { valuesOf } from '../support/schemas.js';
import { mutate } from './engine.js';

const RUNS = Number(process.env.FUZZ_RUNS ?? 600);
const SEED = Number(process.env.FUZZ_SEED ?? 1);

const NAMES = [
  'a',
  'a',
  'a',
  'b',
  'b',
  '',
  '0',
  '..',
  '../x',
  '__proto__',
  'constructor',
  '__consumer_offsets',
  '__transaction_state',
  'consumer',
  'user',
  'User:a',
  '*',
  '(',
  'retention.ms',
  'segment.bytes',
  'cleanup.policy',
  'compact',
  'x'.repeat(32_767),
];
const NUMBERS = [0, 0, 0, 0, 1, 1, 2, 3, 4, -1, -1, -2, 7, 10_000];
/** Fields by which a request may rightly wait long, or make much. */
const SMALL = /^(maxWaitMs|timeoutMs|rebalanceTimeoutMs|numPartitions|count)$/;
const BATCHES = [
  {},
  { producerId: 0, producerEpoch: 0, baseSequence: 0, transactional: true },
  { compression: 'gzip' },
].map((options) => ({
  bytes: buildBatch({ records: [{ key: 'k', value: 'v' }], timestamp: 1000, ...options }),
}));

/** Arbitrary values rarely name anything that exists, so most are replaced by ones that do. */
function steer(value, name, random, topicIds) {
  if (Array.isArray(value)) return value.map((item) => steer(item, name, random, topicIds));
  if (Buffer.isBuffer(value)) {
    const { bytes } = random.pick(BATCHES);
    return name !== 'records' ? value : random.chance(0.7) ? bytes : mutate(bytes, random, BATCHES);
  }
  if (value !== null && typeof value === 'object') {
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, steer(field, key, random, topicIds)]));
  }
  if (SMALL.test(name)) return random.pick([-1, 0, 1, 2]);
  if (random.chance(0.1)) return value;
  if (typeof value === 'number') return random.pick(NUMBERS);
  if (typeof value !== 'string') return value;
  return /^[\w-]{22}$/.test(value) ? random.pick([...topicIds, value]) : random.pick(NAMES);
}

t.test('no request makes a handler fail, or harms what is stored', { timeout: 600_000 }, async (t) => {
  const set = {
    'group.min.session.timeout.ms': 1,
    'group.max.session.timeout.ms': 10,
    'offsets.topic.num.partitions': 2,
    'transaction.state.log.num.partitions': 2,
  };
  const broker = await spawnBroker(t, { shards: 2, set });
  const client = clientOf(t, broker.bootstrap);
  for (const name of ['a', 'b', 'precious']) await createTopic(client, name, { partitions: 2 });
  await produceValues(client, 'precious', 0, ['kept']);
  const topicIds = (await client.metadata(['a', 'b'])).topics.map(({ topicId }) => topicId);

  const apis = new Router(handlers, features).handlers.map(({ api }) => api);
  const random = seededRandom(SEED);
  const run = async (count) => {
    let connection = await RawClient.connect(broker.port);
    for (let sent = 0; sent < count; sent++) {
      const api = random.pick(apis);
      const version = api.versions[0] + random.below(api.versions[1] - api.versions[0] + 1);
      const [sample] = await fc.sample(valuesOf(api.request, version, version >= api.flexibleSince), {
        seed: random.below(2 ** 31),
        numRuns: 1,
      });
      const request = steer(sample, '', random, topicIds);
      connection.send(api, version, request);
      const isAnswered = request.acks === 0 ? connection.call(ApiVersions, 0, {}) : connection.receive(api, version);
      if ((await isAnswered) === null) connection = await RawClient.connect(broker.port);
    }
    connection.close();
  };
  await Promise.all([1, 2, 3, 4].map(() => run(RUNS / 4)));

  const failures = broker.logs.filter(({ level }) => level >= 50);
  t.same([...new Set(failures.map(({ api, msg, err }) => `${api} ${msg} ${err?.stack}`))], []);
  await broker.kill();
  await broker.start();
  t.same(await readValues(client, 'precious', 0), ['kept']);
});
