import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Ledger } from '#bench/load/ledger.js';
import { deal } from '#bench/load/routes.js';
import { measureProducer } from '#bench/load/steps.js';
import { toMarkdown } from '#bench/report/markdown.js';
import { Results } from '#bench/report/results.js';
import { Trial } from '#bench/scenario.js';
import { SETS, selectScenarios } from '#bench/scenarios/index.js';
import { untilNothingIsFreed } from '#bench/settle.js';
import { buildBatch } from '#ipc/records/build.js';
import { spawnBroker } from '../support/broker.js';
import { clientOf, createTopic, produce } from '../support/client.js';
import { commandLine } from '../support/process.js';

const millrace = commandLine({});
const peer = await spawnBroker(t);
const client = clientOf(t, peer.bootstrap);

t.test('a bench beside a peer reports ratios and leaves nothing behind', async (t) => {
  const cwd = t.testdir();
  const flags = `--seconds 0.3 --peer-warm-up 0 --warm-up 0 --max-gib 0.05 --shards 1 --output out`;
  const run = await millrace(`bench single read-back ${flags} --peer ${peer.bootstrap} --peer-pids ${peer.pid}`, {
    cwd,
  });
  t.equal(run.status, 0, run.stderr);
  t.match(run.stdout, /\| single +\| throughput, records\/s +\| +[\d,.]+ \| +[\d,.]+ \| +[\d.]+x \|/);
  const { rows } = JSON.parse(readFileSync(join(cwd, 'out', 'results.json')));
  for (const name of ['throughput', 'p50', 'p99', 'memory']) {
    const { runs } = rows.find((row) => row.name === name);
    t.ok(runs.Millrace[0] > 0 && runs.Peer[0] > 0, name);
  }
  t.match(readFileSync(join(cwd, 'out', 'results.svg'), 'utf8'), /<svg[\s\S]*read-back[\s\S]*<\/svg>/);
  t.strictSame(readdirSync(cwd), ['out']);
  t.strictSame((await client.metadata(null)).topics, []);
});

t.test('the disk is measured beside the broker, however short the run', async (t) => {
  const cwd = t.testdir();
  const run = await millrace('bench disk --seconds 0.000001 --warm-up 0 --shards 1 --output out', { cwd });
  t.equal(run.status, 0, run.stderr);
  const { rows } = JSON.parse(readFileSync(join(cwd, 'out', 'results.json')));
  const [bulk, plain, share] = rows.map(({ runs }) => runs.Millrace[0]);
  t.ok(bulk > 0 && plain > 0);
  t.equal(share.toFixed(3), ((100 * bulk) / plain).toFixed(3));
  t.strictSame(readdirSync(cwd), ['out']);
});

t.test('the check fails when a broker holds other than it acknowledged', async (t) => {
  const [batch, other] = ['a', 'b'].map((value) => buildBatch({ records: [{ value }], timestamp: Date.now() }));
  await createTopic(client, 'ledger');
  for (const _ of [0, 1]) await produce(client, 'ledger', 0, batch);
  const verify = (offsets, sent = batch) => {
    const ledger = new Ledger('ledger', 1, sent, 1);
    for (const offset of offsets) ledger.acknowledge(0, offset);
    return ledger.verify(client);
  };
  await t.resolves(verify([1, 0]));
  await t.rejects(verify([0, 1, 2]), /acknowledged 3 records, but ends at 2/);
  await t.rejects(verify([0]), /acknowledged 1 records, but ends at 2/);
  await t.rejects(verify([0, 0]), /not each at an offset of its own/);
  await t.rejects(verify([0, 1], other), /not what was sent/);
});

t.test('the next run waits for as long as blocks or files are being freed, but not for ever', async (t) => {
  const readingsOf = async (roomAt) => {
    let count = 0;
    await untilNothingIsFreed(async () => roomAt(count++));
    return count;
  };
  t.equal(await readingsOf((at) => ({ bytes: Math.min(at, 4), files: 0 })), 6);
  t.equal(await readingsOf((at) => ({ bytes: 0, files: Math.min(at, 2) })), 4);
  t.equal(await readingsOf((at) => ({ bytes: -at, files: -at })), 2, 'a writer elsewhere delays nothing');
  t.equal(await readingsOf((at) => ({ bytes: at, files: 0 })), 60);
});

t.test('ratios are of medians, and above 1 whichever way is better', async (t) => {
  const results = new Results(['Ours', 'Theirs'], '');
  const add = (column, speed, delay) =>
    results.add('s', column, [
      { name: 'speed', value: speed, unit: '', better: 'higher' },
      { name: 'delay', value: delay, unit: 'ms', better: 'lower' },
      { name: 'unknown', value: Number.NaN, unit: '', better: 'lower' },
    ]);
  for (const speed of [900, 30, 20]) add('Ours', speed, 4);
  add('Theirs', 10, 2);
  const rows = toMarkdown(results).split('\n').slice(2, 5);
  t.strictSame(
    rows.map((row) => row.replaceAll(' ', '')),
    ['|s|speed|30|10|3.00x|', '||delay,ms|4|2|0.50x|', ''],
  );
});

t.test('scenarios are chosen by name', async (t) => {
  t.equal(selectScenarios(Object.keys(SETS)).length, Object.values(SETS).flat().length);
  t.match(selectScenarios(['tls-bulk:3']), [{ name: 'tls-bulk:3', plan: { nodes: 3, tls: true } }]);
  for (const name of ['blk', 'bulk:0', 'constructor']) t.throws(() => selectScenarios([name]), /no scenario or set/);
});

t.test('every connection gets work, and every partition a connection', async (t) => {
  t.strictSame(deal([1, 2, 3, 4, 5], 2), [
    [1, 3, 5],
    [2, 4],
  ]);
  t.strictSame(deal([1, 2], 3), [[1], [2], [1]]);
});

t.test('measuring begins only once the partitions are past their first writes', async (t) => {
  const producer = { shape: { partitions: 10, recordsPerBatch: 2 }, records: 20, ended: new Promise(() => {}) };
  const trial = { leadIn: () => Promise.reject(new Error(`began after ${producer.records}`)) };
  const measuring = measureProducer(trial, producer);
  producer.records = 160;
  await t.rejects(measuring, { message: 'began after 160' });
});

t.test('a run in which nothing happens lasts until something does, or its load ends', async (t) => {
  const trial = new Trial(null, { seconds: 0 });
  t.capture(trial, 'duration', async () => {});
  const readingsOf = async (countAt, ended) => {
    let readings = 0;
    await trial.durationOf(() => countAt(readings++), ended);
    return readings;
  };
  const never = new Promise(() => {});
  t.equal(await readingsOf((at) => at, never), 2);
  t.equal(await readingsOf((at) => (at < 5 ? 7 : 8), never), 6);
  const { promise, resolve } = Promise.withResolvers();
  t.equal(await readingsOf((at) => (at === 3 ? resolve() : undefined), promise), 4);
  await t.rejects(
    readingsOf(() => 0, Promise.reject(new Error('lost'))),
    /lost/,
  );
});
