import { existsSync, readdirSync } from 'node:fs';
import { startBroker, startCluster } from 'millrace';
import t from 'tap';
import { DescribeConfigs } from '#ipc/kafka/apis/describe-configs.js';
import { clientOf, produceValues, readValues } from '../../support/client.js';
import { execute } from '../../support/process.js';

t.test('brokers in one process are apart, and have their topics and settings', async (t) => {
  const topics = ['plain', { name: 'tuned', partitions: 2, settings: { 'retention.ms': 1234 } }];
  const dataDir = t.testdir();
  const [first, second] = await Promise.all([
    startBroker({ topics, settings: { 'num.partitions': 3 }, dataDir }),
    startBroker(),
  ]);
  t.teardown(() => Promise.all([first.close(), second.close()]));
  const [client, other] = [clientOf(t, first.bootstrap), clientOf(t, second.bootstrap)];
  const shape = async (of) =>
    (await of.metadata(null)).topics.map(({ name, partitions }) => [name, partitions.map(({ leaderId }) => leaderId)]);
  t.same(await shape(client), [
    ['plain', [0, 0, 0]],
    ['tuned', [0, 0]],
  ]);
  t.same(await shape(other), []);
  const resources = [{ resourceType: 2, resourceName: 'tuned', configurationKeys: ['retention.ms'] }];
  t.equal((await client.call(DescribeConfigs, { resources })).results[0].configs[0].value, '1234');

  await produceValues(client, 'plain', 0, ['kept']);
  await t.rejects(startBroker({ dataDir }), { message: /in use by another broker/ });
  await first.kill();
  await first.restart();
  t.same(await readValues(client, 'plain', 0), ['kept'], 'the same address serves the same data');
  await t.resolves(first.createTopics(topics), 'topics that exist are left alone');
  await Promise.all([first.close(), second.close()]);
  t.same([existsSync(dataDir), existsSync(second.dataDir)], [true, false]);
  await t.rejects(first.restart(), { message: /closed/ });
});

t.test('only the broker that made a temporary directory removes it', async (t) => {
  const owner = await startBroker();
  t.teardown(() => owner.close());
  await t.rejects(startBroker({ dataDir: owner.dataDir }), { message: /in use by another broker/ });
  await owner.stop();
  await (await startBroker({ dataDir: owner.dataDir })).close();
  t.ok(existsSync(owner.dataDir));
});

t.test('a file that names a data directory is refused, and not given a temporary one', async (t) => {
  const config = `${t.testdir({ 'node.properties': 'data.dir=kept' })}/node.properties`;
  await t.rejects(startBroker({ config }), { message: /sets data.dir, but .* the option dataDir/ });
});

t.test(
  'a process ends by itself after closing or failing, and leaves no file even if it forgets to close',
  async (t) => {
    const script = `
    const { startBroker } = require('millrace');
    (async () => {
      const broker = await startBroker({ topics: ['a'], auth: 'scram', superuser: 'root', superuserPassword: 'test' });
      if (process.argv[1] === 'exit') process.exit();
      const mistakes = [{ shard: 2 }, { topics: ['a/b'] }];
      for (const options of mistakes) await startBroker(options).catch((error) => console.log(error.message));
      await broker.close();
    })();`;
    const TMPDIR = t.testdir();
    const runs = await Promise.all(
      ['close', 'exit'].map((how) => execute(process.execPath, ['-e', script, how], { env: { TMPDIR } })),
    );
    for (const { status, stderr } of runs) t.same([status, stderr], [0, '']);
    t.match(runs[0].stdout.split('\n'), [/nearest is shards/, /Cannot create.*a\/b/]);
    t.same(readdirSync(TMPDIR), []);
  },
);

t.test('a cluster replicates, and carries on while a node is stopped or killed', async (t) => {
  const cluster = await startCluster({ topics: ['orders'] });
  t.teardown(() => cluster.close());
  const client = clientOf(t, cluster.bootstrap);
  t.same((await client.metadata(['orders'])).topics[0].partitions[0].replicaNodes.toSorted(), [0, 1, 2]);
  for (const node of cluster.nodes.slice(0, 2)) {
    await (node.nodeId === 1 ? node.kill() : node.stop());
    await produceValues(client, 'orders', 0, [`without ${node.nodeId}`]);
    await node.restart();
  }
  t.same([...new Set(await readValues(client, 'orders', 0))], ['without 0', 'without 1']);
});
