import t from 'tap';
import { Compression } from '#ipc/records/batch.js';
import { buildBatch } from '#ipc/records/build.js';
import { spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic, produce } from '../../support/client.js';

t.test('a small batch with very many headers is shown with only its first ones', async (t) => {
  const broker = await spawnBroker(t);
  const client = clientOf(t, broker.bootstrap);
  await createTopic(client, 'wordy', { partitions: 1 });
  const records = [{ value: 'first', headers: Array(50_000).fill({ key: '', value: null }) }, { value: 'second' }];
  await produce(client, 'wordy', 0, buildBatch({ records, compression: Compression.gzip, timestamp: Date.now() }));
  const page = await (await fetch(`${broker.adminUrl}/api/records?name=wordy`)).json();
  t.same(
    page.records.map(({ value, headers }) => [value, headers.length]),
    [
      ['first', 101],
      ['second', 0],
    ],
  );
});

t.test('partitions are merged by time, also when one fetch cannot take a batch of each', async (t) => {
  const broker = await spawnBroker(t);
  const client = clientOf(t, broker.bootstrap);
  const get = async (query) => (await fetch(`${broker.adminUrl}/api/records?name=heavy&${query}`)).json();
  const [partitions, rounds] = [6, 40];
  const startMs = Date.now() - 60_000;
  await createTopic(client, 'heavy', { partitions });
  for (let partition = 0; partition < partitions; partition++) {
    // The first batch of partition 0 ends early, and the next is too large to come with it.
    for (const [from, to] of partition === 0
      ? [
          [0, 3],
          [3, rounds],
        ]
      : [[0, rounds]]) {
      const records = Array.from({ length: to - from }, (_, index) => ({
        value: 'x'.repeat(25_000),
        timestamp: startMs + (from + index) * partitions + partition,
      }));
      await produce(client, 'heavy', partition, buildBatch({ records }));
    }
  }
  const times = [];
  for (let page = { cursor: '', hasMore: true }; page.hasMore;) {
    page = await get(`from=earliest&cursor=${page.cursor}`);
    times.push(...page.records.map(({ timestamp }) => timestamp - startMs));
  }
  t.ok(times.length === partitions * rounds && times.every((time, index) => time === index));
  t.equal(new Set((await get('newest=')).records.map(({ partition }) => partition)).size, partitions);
});
