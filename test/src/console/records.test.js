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
