import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { buildBatch } from '#ipc/records/build.js';
import { spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic, produce, produceValues, readPartition } from '../../support/client.js';
import { commandLine, until } from '../../support/process.js';

const broker = await spawnBroker(t, { shards: 2, set: { 'log.cleaner.backoff.ms': 50 } });
const client = clientOf(t, broker.bootstrap);
const millrace = commandLine({ MILLRACE_DATA_DIR: broker.dataDir });
const linesOf = async (command) => (await millrace(command)).stdout.trim().split('\n').map(JSON.parse);
const HOSTILE = '\u001b[2J\u009b\u202e';

t.test('a real broker compacts on its pool', async (t) => {
  await createTopic(client, 'table', { settings: { 'cleanup.policy': 'compact', 'segment.ms': 50 } });
  const records = ['1', '2', '3'].map((value) => ({ key: 'key', value }));
  await produce(client, 'table', 0, buildBatch({ records, timestamp: Date.now(), compression: 'zstd' }));
  await until(async () => (await readPartition(client, 'table', 0)).length === 1);
  t.equal((await readPartition(client, 'table', 0))[0].offset, 2);
});

t.test('a running node, and a directory that is not a node, are refused in one line', async (t) => {
  t.match(await millrace('log verify'), { status: 1, stderr: /^millrace: .* is in use by another broker.*\n$/ });
  const absent = ['log', 'dump', '--data-dir', join(broker.dataDir, 'absent')];
  t.match(await millrace(absent), { status: 1, stderr: /^millrace: .* holds no Millrace data.*\n$/ });
});

t.test('dump shows segments and the journal alike, and keeps hostile text as text', async (t) => {
  await createTopic(client, 'orders', { settings: { 'segment.bytes': 8000 } });
  for (const label of ['first', 'second', 'third']) await produceValues(client, 'orders', 0, [label.padEnd(5000)]);
  await broker.restart();
  await produceValues(client, 'orders', 0, [HOSTILE, Buffer.from([0xff])]);
  await broker.kill();

  t.match((await linesOf('log dump')).find(({ topic }) => topic === 'orders').segments, [
    { baseOffset: 0, endOffset: 1, sealed: true },
    { baseOffset: 1, endOffset: 2, sealed: true },
    { baseOffset: 2, endOffset: 3, sealed: false },
  ]);
  const { stdout } = await millrace('log dump --topic orders --partition 0 --records');
  t.notMatch(stdout, /[^\n -~]/);
  const records = stdout
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).records ?? []);
  t.same(
    records.map(({ value }) => value.trimEnd?.() ?? value),
    ['first', 'second', 'third', HOSTILE, { base64: '/w==' }],
  );
  t.match(await millrace('log dump --topic absent'), { status: 1, stderr: /no such partition/ });
});

t.test('verify passes, then names the file and offset of a flipped bit', async (t) => {
  t.match(await millrace('log verify'), { status: 0, stdout: /^Checked 3 logs, .*: no damage/ });
  const [{ segments }] = await linesOf('log dump --topic orders');
  const path = join(broker.dataDir, segments[1].file);
  const bytes = readFileSync(path);
  bytes[3000] ^= 1;
  writeFileSync(path, bytes);
  const { status, stdout } = await millrace('log verify');
  t.equal(status, 1);
  t.match(stdout, `orders-0: ${path} is damaged at byte `);
  t.match(stdout, /offset 1: its checksum is wrong\n.*1 damaged/);
});
