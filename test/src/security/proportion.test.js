// Requests whose cost would be far out of proportion to their size, and one that would slip past a check.
import { createRequire } from 'node:module';
import t from 'tap';
import { Refusal } from '#ipc/cluster/operation.js';
import { AlterPartitionReassignments } from '#ipc/kafka/apis/alter-partition-reassignments.js';
import { CreatePartitions } from '#ipc/kafka/apis/create-partitions.js';
import { CreateTopics } from '#ipc/kafka/apis/create-topics.js';
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { Compression } from '#ipc/records/batch.js';
import { buildBatch } from '#ipc/records/build.js';
import { Placer } from '#shards/controller/placement/choose.js';
import { serveAppends } from '#shards/partition/produce.js';
import { answer } from '#src/console/answers.js';
import { compilePattern } from '#src/kafka/patterns.js';
import { ID, stage } from '../../shards/transactions/stage.js';
import { TOPIC } from '../../simulation/one-partition.js';

const LONG_NAME = 'x'.repeat(32_000);
const { cluster, run, leader, producer, send, visible } = await stage();
const call = (api, request) => run(cluster.client.send(leader.id, api, request));
const times = (length, make) => Array.from({ length }, (_, at) => make(at));

t.test('a pattern that would be slow to compile is refused unseen', async (t) => {
  const compiled = t.capture(createRequire(import.meta.url)('re2js').RE2JS, 'compile', () => ({
    programSize: () => 1,
  }));
  const body = 'a'.repeat(4000);
  for (const source of [
    `(${body}){1000}`,
    `((${body}){30}){1,30}`,
    `(${body})\\Q\\E{1000,}`,
    'a{1000}'.repeat(500),
    `(?i)${'[B-\\x{1e942}]'.repeat(300)}`,
    `(?si:[${'B-\u{1e942}'.repeat(900)}])`,
  ]) {
    t.type(compilePattern(source).fault, 'string');
  }
  t.equal(compiled().length, 0);
  const uuid = '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}';
  for (const source of [uuid + '|topic'.repeat(500), '(?i)[a-zà-ÿ]{1,249}', 'é-à|'.repeat(50)]) {
    t.equal(compilePattern(source).fault, undefined);
  }
});

t.test('a refusal costs no stack trace, and other errors keep theirs', async (t) => {
  t.notMatch(new Refusal(ErrorCode.invalidRequest, 'No.').stack, /\n/);
  t.match(new Error('No.').stack, /\n/);
});

t.test('validating a topic places none of its partitions', async (t) => {
  const placed = t.capture(Placer.prototype, 'place', () => [0]);
  const topics = [3, 4].map((replicationFactor) => ({
    name: `t${replicationFactor}`,
    numPartitions: 50,
    replicationFactor,
  }));
  t.match((await call(CreateTopics, { topics, validateOnly: true })).topics, [
    { errorCode: ErrorCode.none, numPartitions: 50 },
    { errorCode: ErrorCode.invalidReplicationFactor },
  ]);
  const grown = await call(CreatePartitions, {
    topics: [{ name: TOPIC, count: 50, assignments: null }],
    validateOnly: true,
  });
  t.equal(grown.results[0].errorCode, ErrorCode.none);
  t.equal(placed().length, 0);
});

t.test('one request creates at most 10,000 topics', async (t) => {
  const topics = times(10_001, (at) => ({ name: `t${at}`, numPartitions: 0 }));
  const response = await call(CreateTopics, { topics, validateOnly: true });
  t.same([...new Set(response.topics.map(({ errorCode }) => errorCode))], [ErrorCode.policyViolation]);
});

t.test('a name that no topic can have is not copied for each of its partitions', async (t) => {
  const [shard] = leader.broker.shards.all;
  const requested = t.capture(shard, 'request', shard.request.bind(shard));
  const moves = { topics: [{ name: LONG_NAME, partitions: [{ replicas: [0] }] }] };
  const { responses } = await call(AlterPartitionReassignments, moves);
  t.equal(responses[0].partitions[0].errorCode, ErrorCode.unknownTopicOrPartition);
  t.same(requested().flatMap(({ args }) => args[1].items ?? []).length, 0);
});

t.test('a fetch keeps neither overlong names nor many partitions that do not exist', async (t) => {
  const fetch = (topic, count) =>
    call(Fetch, {
      maxWaitMs: 0,
      sessionEpoch: 0,
      topics: [{ topic, partitions: times(count, (partition) => ({ partition })) }],
    });
  t.equal(await fetch(LONG_NAME, 1), null);
  t.equal((await fetch('missing', 2000)).sessionId, 0);
  t.not((await fetch('missing', 2)).sessionId, 0);
});

t.test('a shard that has spent long on inflating asks for a retry, until its next turn', async (t) => {
  let [nowMs, append, codes] = [0, null, []];
  const endOfTurn = [];
  // Every look at the clock takes 200 ms.
  const clock = { now: () => 0, monotonic: () => (nowMs += 200), soon: (action) => endOfTurn.push(action) };
  const partition = { rules: { maxBytes: 0 }, replica: { serving: true, log: {} }, refusedAtMs: -Infinity };
  const handlers = { onRequest: (_, handler) => (append = handler) };
  serveAppends({ clock, handlers, onStop() {} }, new Map([[1, partition]]));
  const gateway = { reply: (_call, _sequence, results) => (codes = results.map(({ errorCode }) => errorCode)) };
  const produce = (...codecs) => {
    const batchOf = (compression) => buildBatch({ records: [{ value: 'v' }], timestamp: 0, compression });
    append({ batches: codecs.map((codec) => ({ group: 1, records: batchOf(codec) })) }, gateway, 1);
    return codes;
  };
  const { messageTooLarge: examined, notEnoughReplicas: retry } = ErrorCode;
  t.same(produce('gzip', 'gzip', 'gzip', 'gzip'), [examined, examined, examined, retry]);
  t.same(produce('gzip', 'none'), [retry, examined]);
  partition.compression = Compression.gzip;
  t.same(produce('none'), [retry], 'compressing counts too');
  t.ok(partition.refusedAtMs > 0, "so that a new producer's later batch cannot overtake");
  for (const action of endOfTurn.splice(0)) action();
  t.same(produce('gzip'), [examined]);
});

t.test('records of one partition are deleted once in a request', async (t) => {
  const { topics } = await call(DeleteRecords, { topics: times(2, () => ({ name: TOPIC, partitions: [{}] })) });
  t.same(
    topics.map(({ partitions }) => partitions[0].errorCode),
    [ErrorCode.none, ErrorCode.invalidRequest],
  );
});

t.test('an open transaction takes no batch without a transactional id, nor with an impossible one', async (t) => {
  await send('own');
  producer.transactionalId = null;
  t.equal((await send('slipped in')).errorCode, ErrorCode.transactionalIdAuthorizationFailed);
  producer.transactionalId = LONG_NAME;
  t.equal((await send('slipped in')).errorCode, ErrorCode.invalidProducerIdMapping);
  producer.transactionalId = ID;
  await run(producer.end(true));
  t.same(await visible(), ['own']);
});

t.test("a request that another node's console relays cannot stop this node", async (t) => {
  const logged = [];
  const broker = { ...leader.broker, shards: null, logger: { error: ({ api }) => logged.push(api) } };
  const relay = (body) =>
    answer({ broker }, { kind: 'kafka', key: CreateTopics.key, version: 5, principal: 'User:ann', host: '', body });
  const wellFormed = CreateTopics.requestCodec(5).encode({ topics: [{ name: 'new' }] });
  for (const body of [wellFormed, wellFormed.subarray(0, 3)]) t.not((await relay(body)).kind, 'kafka');
  t.same(logged, ['CreateTopics', 'CreateTopics']);
});
