import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { ConsumerGroupHeartbeat } from '#ipc/kafka/apis/consumer-group-heartbeat.js';
import { buildBatch } from '#ipc/records/build.js';
import { resetGroup } from '#src/operations/groups.js';
import { openPage, withoutChromium } from '../../support/browser.js';
import { check, clientOf, createTopic, produce, produceValues, readPartition } from '../../support/client.js';
import { spawnCluster } from '../../support/cluster.js';
import { until } from '../../support/process.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const GROUP = `../${MARKUP}&\u202e`;
const START_MS = Date.now() - 3_600_000;

const bucket = mkdtempSync(join(tmpdir(), 'millrace-test-'));
process.on('exit', () => rmSync(bucket, { recursive: true, force: true, maxRetries: 3 }));
const cluster = await spawnCluster(t, {
  shards: [1, 2],
  tieredStorage: pathToFileURL(bucket).href,
  set: {
    'offsets.topic.num.partitions': 2,
    'remote.log.manager.task.interval.ms': 100,
    'log.retention.check.interval.ms': 100,
  },
});
const [home, other] = cluster;
const client = clientOf(t, home.bootstrap);

async function get(path, query = {}, init = {}) {
  const response = await fetch(`${home.adminUrl}/api/${path}?${new URLSearchParams(query)}`, init);
  return response.ok ? response.json() : `${response.status} ${await response.text()}`;
}

/** Record `i` is in partition `i % 2`, and dated `i` seconds after the start. */
async function fill(topic, count) {
  await createTopic(client, topic, { partitions: 2 });
  const all = Array.from({ length: count }, (_, i) => ({ value: `record ${i}`, timestamp: START_MS + 1000 * i }));
  for (const partition of [0, 1]) {
    await produce(
      client,
      topic,
      partition,
      buildBatch({ records: all.filter((_, i) => i % 2 === partition), compression: 'gzip' }),
    );
  }
  return all.map(({ value }) => value);
}

t.test('in a browser', { skip: withoutChromium }, async (t) => {
  const { page, faults } = await openPage(t, home.adminUrl);
  const follow = (name) => page.getByRole('link', { name, exact: true }).first().click();
  const sees = (text) => page.getByText(text).first().waitFor();
  const rowsOf = (name) => page.getByRole('table', { name }).locator('tbody tr');
  const cellsOf = (name, row = 0) => rowsOf(name).nth(row).locator('td').allTextContents();
  const lineOf = (chart, line) =>
    page.getByRole('figure', { name: chart, exact: true }).getByRole('listitem').filter({ hasText: line });

  await t.test('an empty cluster says what to do', async (t) => {
    const response = await page.goto('/');
    t.match(response.headers()['content-security-policy'], "default-src 'self'");
    await sees('Healthy');
    t.equal(await rowsOf('Nodes').count(), 2);
    await follow('Topics');
    await sees('millrace topic create');
    await follow('Groups');
    await sees('no groups yet');
  });

  await t.test('a long list of partitions comes a page at a time', async (t) => {
    await createTopic(client, 'wide', { partitions: 120, replicas: 1 });
    await follow('Topics');
    await page.getByLabel('Filter').fill('WID');
    await follow('wide');
    await page.getByRole('button', { name: 'Next' }).click();
    await page.getByRole('link', { name: '119' }).waitFor();
    t.equal(await rowsOf('Partitions').count(), 20);
  });

  await t.test('records are found by offset and by time', async (t) => {
    await fill('events', 300);
    await page.goto('/#/topic?name=events&tab=Records');
    await sees('record 299');
    for (const [from, first] of [
      ['10', 'record 20'],
      [new Date(START_MS + 171_000).toISOString(), 'record 171'],
    ]) {
      await page.getByLabel('From').fill(from);
      await page.getByRole('button', { name: 'Show' }).click();
      await page.getByText(first, { exact: true }).waitFor();
      t.equal((await cellsOf('Records')).at(-1), first);
    }
    await page.getByLabel('From').fill('yesterday');
    await page.getByRole('button', { name: 'Show' }).click();
    t.match(await page.getByRole('alert').textContent(), 'must be earliest');
  });

  await t.test('a record is produced, shown as text and as JSON, and followed by a live tail', async (t) => {
    const value = `{"id":12345678901234567890,"note":"${MARKUP}, {a:b}","tags":[]}`;
    await follow('Produce');
    await page.getByRole('textbox', { name: 'Key' }).fill(MARKUP);
    await page.getByLabel('Value').fill(value);
    await page.getByLabel('Headers').fill('trace=a=b');
    await page.getByRole('spinbutton').fill('1');
    await page.getByRole('button', { name: 'Produce' }).click();
    await follow('partition 1 at offset 150');
    const [stored] = await readPartition(client, 'events', 1, { from: 150 });
    t.same([stored.key, stored.value, stored.headers[0].value].map(String), [MARKUP, value, 'a=b']);

    await page.getByRole('button', { name: 'Details' }).click();
    await sees('Header trace');
    const indented = `{\n  "id": 12345678901234567890,\n  "note": "${MARKUP}, {a:b}",\n  "tags": []\n}`;
    t.same(await page.locator('.details dd').allTextContents(), [MARKUP, indented, 'a=b']);
    t.equal(await page.locator('main img').count(), 0);

    await page.getByRole('button', { name: 'Live tail' }).click();
    await sees('record 297');
    await produceValues(client, 'events', 1, [Buffer.of(0xff), null]);
    await sees('base64');
    t.same([(await cellsOf('Records', 0)).at(-1), (await cellsOf('Records', 1)).at(-1)], ['null', 'base64/w==']);
  });

  await t.test("a group's lag is listed and charted, and its name stays text", async (t) => {
    await resetGroup(client, GROUP, { kind: 'last', count: 21 }, { topics: ['events'] });
    const member = {
      memberId: MARKUP,
      memberEpoch: 0,
      rebalanceTimeoutMs: 1000,
      subscribedTopicNames: ['events'],
      topicPartitions: [],
    };
    check(await client.callCoordinator('group', GROUP, ConsumerGroupHeartbeat, { groupId: GROUP, ...member }));
    await follow('Groups');
    await lineOf('Lag in records, of the groups furthest behind', '42').waitFor();
    t.same(await cellsOf('Groups'), [`../${MARKUP}&\\u202e`, 'Stable', 'consumer', '42']);
    await rowsOf('Groups').getByRole('link').click();
    await lineOf('Lag in records, by topic', 'events 42').waitFor();
    t.same(await cellsOf('Offsets'), ['events', '0', '129', '150', '21', MARKUP]);
    t.equal(await page.locator('main img').count(), 0);
  });

  await t.test("another node's shards are charted as they work", async (t) => {
    await follow('Cluster');
    await follow('node 1');
    const busy = lineOf('Records written a second', /shard 1 [1-9]/);
    const { partitions } = await client.topic('wide');
    const led = partitions.filter(({ leaderId }) => leaderId === 1).slice(0, 8);
    await until(async () => {
      await Promise.all(led.map(({ partitionIndex }) => produceValues(client, 'wide', partitionIndex, ['load'])));
      return busy.isVisible();
    });
    t.match(
      await page.getByRole('figure', { name: 'Thread use' }).locator('.line').first().getAttribute('d'),
      /^M\d+ \d+/,
    );
  });

  t.same(faults, []);
});

t.test('cursors give every record once, in order of time, and a live view skips to the end', async (t) => {
  const values = await fill('paged', 250);
  const seen = [];
  for (let page = { cursor: '', hasMore: true }; page.hasMore; seen.push(...page.records)) {
    page = await get('records', { name: 'paged', from: 'earliest', cursor: page.cursor });
  }
  t.same(
    seen.map(({ value }) => value),
    values,
  );
  const tail = await get('records', { name: 'paged', cursor: '0:0,1:0', newest: '' });
  t.same([tail.records.map(({ value }) => value), tail.skipped], [values.slice(150), 150]);
});

t.test('a page of large records is short', async (t) => {
  await createTopic(client, 'large', { partitions: 1 });
  const records = Array.from({ length: 20 }, () => ({ value: 'x'.repeat(600_000) }));
  await produce(client, 'large', 0, buildBatch({ records, timestamp: Date.now(), compression: 'gzip' }));
  t.match(await get('records', { name: 'large' }), { records: { length: 2 }, cursor: '0:2', hasMore: true });
});

t.test('a tiered partition shows what the disk and the bucket hold', async (t) => {
  const settings = { 'remote.storage.enable': true, 'segment.bytes': 2 ** 20, 'local.retention.bytes': 1 };
  await createTopic(client, 'tiered', { partitions: 1, settings });
  for (let i = 0; i < 5; i++) await produceValues(client, 'tiered', 0, ['x'.repeat(700_000)]);
  const extents = async () => (await get('topic', { name: 'tiered' })).partitions[0];
  await until(async () => (await extents()).localStart > 0);
  const { start, localStart, remoteEnd, end } = await extents();
  t.same([start, end], [0, 5]);
  t.ok(localStart <= remoteEnd && remoteEnd <= end);
});

t.test('bad input is explained, and creates nothing', async (t) => {
  const post = (name, body) => get('records', { name }, { method: 'POST', body });
  t.match(await post('absent', '{"value":"v"}'), /^404/);
  t.match(await get('topic', { name: 'absent' }), /^404/);
  t.match(await get('group', { name: 'absent' }), /^404/);
  t.match(await post('paged', '{'), /^400 .*not JSON/);
  t.match(await post('paged', Buffer.from('{"value":"caf\xe9"}', 'latin1')), /^400 .*not UTF-8/);
  t.match(await post('paged', '{"value":"v","partition":-1}'), /^400 .*whole number/);
  t.match(await get('records', { name: 'paged', partition: '2' }), /^400 .*from 0 to 1/);
  t.match(await get('records', { name: 'paged', cursor: 'x' }), /^400 .*cursor/);
});

t.test('a dead node is reported, by a cluster that has lost its majority too', async (t) => {
  await other.kill();
  await until(async () => (await get('cluster')).health.liveNodes === 1);
  t.match((await get('cluster')).nodes, [
    { alive: true, sample: { shards: { length: 1 } } },
    { alive: false, sample: null },
  ]);
});
