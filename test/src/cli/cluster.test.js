import t from 'tap';
import { clientOf, createTopic, produceValues, readValues } from '../../support/client.js';
import { spawnCluster } from '../../support/cluster.js';
import { commandLine, until } from '../../support/process.js';

t.test('an operator moves, transfers, rebalances and decommissions', { timeout: 120_000 }, async (t) => {
  const nodes = await spawnCluster(t);
  const millrace = commandLine({ MILLRACE_BOOTSTRAP: nodes[0].bootstrap });
  const client = clientOf(t, nodes[0].bootstrap);
  const partitions = async () => (await client.metadata(['moved'])).topics[0].partitions;
  await createTopic(client, 'moved', { partitions: 3, replicas: 1 });
  for (const partition of [0, 1, 2]) await produceValues(client, 'moved', partition, [`kept ${partition}`]);

  await Promise.all([0, 1, 2].map((partition) => millrace.json(`partition move moved ${partition} --to 0,1`)));
  t.strictSame(
    (await partitions()).map(({ replicaNodes }) => replicaNodes.join()),
    ['0,1', '0,1', '0,1'],
  );
  t.match(await millrace('partition move moved 0 --to 0,9'), { status: 1, stderr: /INVALID_REPLICA_ASSIGNMENT/ });
  t.match(await millrace('partition transfer moved 0 --to 2'), { status: 1, stderr: /no replica .* in sync/ });
  await millrace.json('partition transfer moved 0 --to 1');
  t.match((await partitions())[0], { leaderId: 1, replicaNodes: [1, 0] });

  // With node 2 away, neither a move to it nor the emptying of another node can finish.
  await nodes[2].stop();
  await millrace.json('partition move moved 1 --to 0,2 --no-wait');
  await millrace.json('partition move moved 1 --cancel');
  await until(async () => (await partitions())[1].replicaNodes.join() === '0,1');
  await millrace.json('cluster decommission 1 --no-wait');
  t.match(await millrace.json('cluster decommission 1 --cancel'), { node: 1, cancelled: true });
  await nodes[2].start();
  await until(async () => (await millrace('cluster status')).status === 0);

  const replicaCounts = ({ nodes }) => nodes.map(({ replicas }) => replicas);
  await millrace.json('cluster rebalance');
  t.strictSame(replicaCounts(await millrace.json('cluster status')), [2, 2, 2]);

  t.match(await millrace('cluster decommission 7'), { status: 1, stderr: /no node 7/ });
  await millrace.json('cluster decommission 2');
  t.strictSame(replicaCounts(await millrace.json('cluster status')), [3, 3]);
  for (const partition of [0, 1, 2]) t.strictSame(await readValues(client, 'moved', partition), [`kept ${partition}`]);

  await nodes[1].kill();
  await until(async () => (await client.metadata(['moved'])).topics[0].partitions[0].offlineReplicas.length > 0);
  t.match(await millrace('cluster status'), { status: 1, stdout: /Healthy +no[\s\S]*\n +1 +127\S+ +- +no / });
});

t.test('a partition without a leader holds up no work on the others', { timeout: 120_000 }, async (t) => {
  const nodes = await spawnCluster(t);
  const millrace = commandLine({ MILLRACE_BOOTSTRAP: nodes[0].bootstrap });
  const client = clientOf(t, nodes[0].bootstrap);
  const { partitions } = await createTopic(client, 'holed', { partitions: 3, replicas: 1 });
  const [live, dead] = [0, 2].map((node) => partitions.findIndex(({ leaderId }) => leaderId === node));
  await nodes[2].stop();
  await until(async () => (await client.metadata(['holed'])).topics[0].partitions[dead].leaderId < 0);

  t.match(await millrace(`topic produce holed -p ${live}`, { input: 'a' }), { status: 0 });
  t.strictSame(await readValues(client, 'holed', live), ['a']);
  t.match(await millrace('topic alter holed -p 4'), { status: 0 });
});
