// Tiered storage in the real process, on each kind of store.
import { randomBytes } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { buildBatch } from '#ipc/records/build.js';
import { spawnBroker } from '../../support/broker.js';
import { clientOf, createTopic, listOffsets, produce, readPartition } from '../../support/client.js';
import { freePorts } from '../../support/cluster.js';
import { azure, s3 } from '../../support/object-servers.js';
import { until } from '../../support/process.js';

const EARLIEST_LOCAL = -4;
const LAG = /^millrace_upload_lag_bytes.*/gm;
const set = { 'log.retention.check.interval.ms': 50, 'remote.log.manager.task.interval.ms': 50 };
const settings = { 'remote.storage.enable': 'true', 'local.retention.ms': '1', 'segment.bytes': '1048576' };

function refusal(t, flags) {
  return spawnBroker(t, flags).then(
    () => 'it started',
    ({ message }) => message,
  );
}

async function survivesItsDisk(t, flags) {
  const broker = await spawnBroker(t, { ...flags, set, shards: 2 });
  const client = clientOf(t, broker.bootstrap);
  await createTopic(client, 'events', { partitions: 1, settings });
  const values = Array.from({ length: 12 }, () => randomBytes(400_000));
  for (const value of values)
    await produce(client, 'events', 0, buildBatch({ records: [{ value }], timestamp: Date.now() }));
  await until(async () => (await listOffsets(client, 'events', EARLIEST_LOCAL))[0] === values.length);
  const holdsAll = async (from) => {
    const records = await readPartition(from, 'events', 0);
    return records.length === values.length && records.every(({ offset, value }) => value.equals(values[offset]));
  };
  t.ok(await holdsAll(client));
  const lags = async () => (await (await fetch(`${broker.adminUrl}/metrics`)).text()).match(LAG);
  await until(async () => (await lags()).every((line) => line.endsWith(' 0')));
  t.same(await broker.stop(), { code: 0, signal: null });
  t.same(
    broker.logs.filter(({ level }) => level > 30 || ['warn', 'error'].includes(level)),
    [],
  );
  t.equal(broker.stderr, '');

  const restored = await spawnBroker(t, { ...flags, restore: true });
  t.ok(await holdsAll(clientOf(t, restored.bootstrap)));
  return broker;
}

t.test('a directory', async (t) => {
  const tieredStorage = pathToFileURL(t.testdir()).href;
  const old = await survivesItsDisk(t, { tieredStorage });
  const [stranger, notEmpty, unused, noStore] = await Promise.all([
    refusal(t, { tieredStorage }),
    refusal(t, { tieredStorage, restore: true, dataDir: old.dataDir }),
    refusal(t, { tieredStorage: `${tieredStorage}/unused`, restore: true }),
    refusal(t, { restore: true }),
  ]);
  t.match(stranger, /exited \(1\): millrace: file:.* belongs to the cluster .*--restore.*\n$/);
  t.match(notEmpty, /--restore needs a cluster without topics/);
  t.match(unused, /holds no cluster to restore/);
  t.match(noStore, /--restore needs --tiered-storage/);
});

for (const service of [s3, azure]) {
  t.test(service.name, { skip: service.skip }, async (t) => {
    const tieredStorage = `${service.scheme}://${await service.createBucket()}/prefix`;
    const env = service.environment();
    await survivesItsDisk(t, { tieredStorage, env });
    const [denied, missing] = await Promise.all([
      refusal(t, { tieredStorage, env: service.environment({ secret: 'd3Jvbmc=' }) }),
      refusal(t, { tieredStorage: `${service.scheme}://not-there`, env }),
    ]);
    t.match(denied, /exited \(1\): millrace: Access to .* was denied.*\n$/);
    t.notMatch(denied, 'd3Jvbmc=');
    t.match(missing, /exited \(1\): millrace: The \w+ "not-there" does not exist.*\n$/);
  });
}

t.test('a store that is down at start-up is named, and the node serves all the same', async (t) => {
  const env = s3.environment({ endpoint: `http://127.0.0.1:${await freePorts(1)}` });
  const broker = await spawnBroker(t, { tieredStorage: 's3://bucket', env, set });
  const client = clientOf(t, broker.bootstrap);
  await createTopic(client, 'events', { partitions: 1, settings });
  await produce(client, 'events', 0, buildBatch({ records: [{ value: 'kept' }], timestamp: Date.now() }));
  t.equal((await readPartition(client, 'events', 0)).length, 1);
  t.same(await broker.stop(), { code: 0, signal: null });
  t.match(
    broker.logs.filter(({ msg }) => msg.includes('s3://')),
    { length: 1, 0: { msg: /unavailable.*ECONNREFUSED/ } },
  );
});
