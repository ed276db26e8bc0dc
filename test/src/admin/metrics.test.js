import { readFileSync } from 'node:fs';
import t from 'tap';
import { Histogram } from '#ipc/histogram.js';
import { OffsetCommit } from '#ipc/kafka/apis/offset-commit.js';
import { MAX_LAG_SERIES, METRICS } from '#src/admin/statistics/metrics.js';
import { spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic, produceValues, readValues } from '../../support/client.js';

const broker = await spawnBroker(t, { shards: 2, set: { 'offsets.topic.num.partitions': 2 } });
const client = clientOf(t, broker.bootstrap);
await createTopic(client, 'events', { partitions: 3 });
const { topicId } = await client.topic('events');

/** Each series, as it is written, with its value. */
async function scrape() {
  const response = await fetch(`${broker.adminUrl}/metrics`);
  const lines = (await response.text()).split('\n').filter((line) => line.startsWith('millrace_'));
  return new Map(
    lines.map((line) => [line.slice('millrace_'.length, line.lastIndexOf(' ')), Number(line.split(' ').at(-1))]),
  );
}

function total(series, name) {
  return [...series].reduce((sum, [key, value]) => (key.split('{')[0] === name ? sum + value : sum), 0);
}

function commit(groupId, committedOffset) {
  const topics = [{ name: 'events', topicId, partitions: [{ partitionIndex: 1, committedOffset }] }];
  return client.callCoordinator('group', groupId, OffsetCommit, { groupId, topics });
}

t.test('the figures follow what clients do', async (t) => {
  for (let count = 0; count < 5; count++) await produceValues(client, 'events', 1, ['a', 'b']);
  await readValues(client, 'events', 1);
  await commit('say "hi"\n\\', 3);
  const series = await scrape();
  t.ok(series.get('request_duration_seconds_count{api="Produce"}') >= 5);
  t.equal(total(series, 'written_records_total'), 10);
  t.ok(total(series, 'flush_duration_seconds_count') >= 5);
  t.ok(total(series, 'cache_hits_total') + total(series, 'cache_misses_total') >= 1);
  t.equal(
    series.get('consumer_lag_records{group="say \\"hi\\"\\n\\\\",topic="events"}'),
    7,
    'a name stays within its label',
  );
  t.same(
    ['partitions', 'leaderless_partitions'].map((name) => series.get(`cluster_${name}`)),
    [5, 0],
  );

  const buckets = [...series]
    .filter(([key]) => /^request_duration_seconds_bucket.*"Produce"/.test(key))
    .map(([, value]) => value);
  t.same(
    buckets,
    buckets.toSorted((a, b) => a - b),
  );
  t.equal(buckets.at(-1), series.get('request_duration_seconds_count{api="Produce"}'));
});

t.test('neither partitions nor groups add series without bound', async (t) => {
  await Promise.all(
    Array.from({ length: MAX_LAG_SERIES + 20 }, (_, index) => commit(`group ${index}`, index < 20 ? 10 : 0)),
  );
  const before = await scrape();
  const lags = [...before].filter(([key]) => key.startsWith('consumer_lag_records'));
  t.equal(lags.length, MAX_LAG_SERIES);
  t.ok(
    lags.every(([, records]) => records === 10),
    'the largest are shown',
  );
  t.equal(before.get('consumer_lag_all_records'), 10 * MAX_LAG_SERIES + 7);
  await createTopic(client, 'wide', { partitions: 500 });
  t.equal((await scrape()).size, before.size);
});

t.test('a value falls in the first bucket that holds it', async (t) => {
  const bucketOf = (value) => {
    const histogram = new Histogram();
    histogram.record(value);
    return histogram.counts.indexOf(1);
  };
  t.same([0, 1, 1.5, 2, 3, 1024, 1024.1, 2 ** 32, 2 ** 40].map(bucketOf), [0, 0, 1, 1, 2, 10, 11, 32, 32]);
});

t.test('the manual names only metrics that exist', async (t) => {
  const page = (name) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), 'utf8');
  const named = (text) => new Set(text.match(/millrace_\w+/g).map((name) => name.replace(/_(bucket|sum|count)$/, '')));
  const known = new Set(METRICS.map(({ name }) => name));
  t.same(
    [...named(page('tuning') + page('tiered-storage'))].filter((name) => !known.has(name)),
    [],
  );
});
