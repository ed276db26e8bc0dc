import { join } from 'node:path';
import kafkajs from 'kafkajs';
import t from 'tap';
import { buildBatch } from '#ipc/records/build.js';
import { BIN, spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic, produce, produceValues, readPartition, readValues } from '../../support/client.js';
import { commandLine, until } from '../../support/process.js';

const broker = await spawnBroker(t);
const client = clientOf(t, broker.bootstrap);
const millrace = commandLine({ MILLRACE_BOOTSTRAP: broker.bootstrap });
t.jobs = 2;

t.test("a topic's life", async (t) => {
  const created = await millrace('topic create life -p 2 --set retention.ms=86400000');
  t.match(created, { status: 0, stdout: 'Created topic life, with 2 partitions and 1 replica of each.\n' });
  t.match(await millrace('topic create life'), { status: 1, stderr: /^millrace: TOPIC_ALREADY_EXISTS[^\n]*\n$/ });
  t.match(await millrace.json('topic create life --if-not-exists'), { partitions: 2, created: false });
  await produceValues(client, 'life', 1, ['a', 'b', 'c']);

  t.match(await millrace('topic alter life -p 5 --set retention.ms=soon'), { status: 1, stderr: /INVALID_CONFIG/ });
  t.match(await millrace('topic alter life -p 1 --set segment.ms=5000'), { status: 1, stderr: /INVALID_PARTITIONS/ });
  await millrace.json('topic alter life -p 3 --unset retention.ms --set max.message.bytes=5000');
  t.match(await millrace('topic trim life --before 2'), { status: 1, stderr: /ends at offset 0; nothing was trimmed/ });
  t.strictSame(await millrace.json('topic trim life --before -1 -p 1'), [{ partition: 1, start: 2 }]);
  t.strictSame((await millrace('topic describe life')).stdout.split('\n').slice(3), [
    'PARTITION  LEADER  REPLICAS  IN-SYNC  START  END',
    '        0       0  0         0            0    0',
    '        1       0  0         0            2    3',
    '        2       0  0         0            0    0',
    '',
    'SETTING            VALUE  SOURCE',
    'max.message.bytes  5000   topic',
    '',
  ]);

  t.match(await millrace('topic delete life lief'), { status: 1, stderr: /UNKNOWN_TOPIC_OR_PARTITION: topic "lief"/ });
  t.match((await millrace('topic list')).stdout, /^life +3 +1$/m);
  await millrace.json('topic delete life');
  t.notOk((await client.metadata(null)).topics.some(({ name }) => name === 'life'));
});

t.test('lines go in and come out', async (t) => {
  const lines = Array.from({ length: 30_000 }, (_, n) => `línea ${n} ${'x'.repeat(n % 50)}`);
  const input = `\ufeff${lines.join('\r\n')}\r\n\r\n`;
  t.strictSame(await millrace.json('topic produce lines -z zstd', { input }), {
    topic: 'lines',
    records: lines.length,
  });
  t.ok((await millrace('topic consume lines')).stdout === `${lines.join('\n')}\n`);
  t.equal((await millrace('topic consume lines --from -3 -n 2')).stdout, `${lines.at(-3)}\n${lines.at(-2)}\n`);

  const head = millrace.launch('topic consume lines');
  head.child.stdout.destroy();
  t.match(await head.ended, { status: 0, stderr: /^$/ }, 'a closed pipe is no failure');
});

t.test("keys go to the partitions that Java's partitioner picks, even where batches must be small", async (t) => {
  const topic = await createTopic(client, 'keyed', { partitions: 7, settings: { 'max.message.bytes': 300 } });
  const events = Array.from({ length: 100 }, (_, n) => ({ id: n % 2 ? n : `clé-${n}` }));
  const file = join(t.testdir({ events: events.map((event) => JSON.stringify(event)).join('\n') }), 'events');
  await millrace.json(['topic', 'produce', 'keyed', file, '--key-field', 'id']);
  const pick = kafkajs.Partitioners.DefaultPartitioner();
  const partitionMetadata = topic.partitions.map(({ partitionIndex }) => ({ partitionId: partitionIndex, leader: 0 }));
  for (const { partitionId } of partitionMetadata) {
    const expected = events.filter(
      ({ id }) => pick({ partitionMetadata, message: { key: String(id) } }) === partitionId,
    );
    t.strictSame((await readValues(client, 'keyed', partitionId)).map(JSON.parse), expected);
  }
});

t.test('--json and --format records copy any record exactly, and print no control character', async (t) => {
  const timestamp = Date.now() - 1000;
  const records = [
    { key: Buffer.from([0xff, 0]), value: null, headers: [{ key: 'h', value: null }] },
    { key: '', value: '\x1b[2J\x9b\u202e\n', headers: [{ key: 'h', value: Buffer.from([0xc3]) }] },
  ];
  await createTopic(client, 'original');
  await produce(client, 'original', 0, buildBatch({ records, timestamp }));
  const { stdout } = await millrace('topic consume original --json');
  t.match(stdout, /^([ -~]+\n){2}$/);
  await millrace.json('topic produce copy -f records', { input: stdout });
  t.strictSame(await readPartition(client, 'copy', 0), await readPartition(client, 'original', 0));
  const later = new Date(timestamp + 1).toISOString();
  t.equal((await millrace(`topic consume original --from ${later}`)).stdout, '');
});

t.test('a bad line is named, and exactly the lines before it are stored', async (t) => {
  const input = '{"a":1}\n\n {"a":2} \n{"a":\n{"a":4}\n';
  const { status, stderr } = await millrace('topic produce broken -f jsonl', { input });
  t.equal(status, 1);
  t.match(stderr, /^millrace: line 4: it is not one JSON value .* \(stopped with 2 records acknowledged\)\n$/);
  t.strictSame(await readValues(client, 'broken', 0), ['{"a":1}', '{"a":2}']);
  const large = await millrace('topic produce broken', { input: 'x'.repeat(2_000_000) });
  t.match(large, { status: 1, stderr: /MESSAGE_TOO_LARGE.*0 records acknowledged/ });
});

t.test('typed lines reach a follower one by one', async (t) => {
  await createTopic(client, 'live');
  const follower = millrace.launch('topic consume live --follow -n 2 -K =');
  const typist = millrace.launch('topic produce live -K :');
  typist.child.stdin.write('a:1\n');
  await until(() => follower.stdout === 'a=1\n');
  typist.child.stdin.end('  \nb:2:3\n');
  t.match(await follower.ended, { status: 0, stdout: 'a=1\nb=2:3\n' });
  t.equal((await typist.ended).status, 0);
});

t.test('mistakes get one line and status 1', async (t) => {
  const mistakes = {
    'topic list -b 127.0.0.1:0': /no answer from 127.0.0.1:0.*check that the broker runs/,
    [`topic list -b 127.0.0.1:${broker.adminPort}`]: /not a Kafka response/,
    [`topic list --tls-cert ${BIN}`]: /must be a certificate and its unencrypted key/,
    'topic create x -p 0': /whole number from 1/,
    'topic produce x missing.txt': /cannot read missing.txt/,
    'topic consume nowhere': /UNKNOWN_TOPIC_OR_PARTITION: topic "nowhere"/,
  };
  for (const [line, message] of Object.entries(mistakes)) {
    const { status, stdout, stderr } = await millrace(line);
    t.strictSame({ status, stdout, lines: stderr.split('\n').length - 1 }, { status: 1, stdout: '', lines: 1 }, line);
    t.match(stderr, message);
  }
});

t.test('produce stores every line before bad bytes, names the line, and changes none', async (t) => {
  const input = Buffer.concat([Buffer.from('\ufeffa\n\ufeffb\n'), Buffer.from('caf\xe9\nz\n', 'latin1')]);
  t.match(await millrace('topic produce mixed', { input }), { status: 1, stderr: /line 3: .* not utf-8 .* 2 records/ });
  const halved = await millrace('topic produce mixed -f records', { input: '{"value":"x\\ud83d"}' });
  t.match(halved, { status: 1, stderr: /line 1: "value" has half of a surrogate pair/ });
  t.notMatch((await millrace('topic produce mixed -f jsonl', { input: '\u202e' })).stderr, '\u202e');
  t.same(await readValues(client, 'mixed', 0), ['a', 'b']);
});
