// Faults that seeded runs found, each cut down to a script.
import t from 'tap';
import { SimulatedCluster } from './cluster.js';

t.test('groups remember their first voters, although no entry or checkpoint names them', async (t) => {
  const cluster = await SimulatedCluster.start();
  await cluster.run(cluster.createTopic('young'));
  await cluster.settle();
  for (const node of cluster.nodes) node.losePower();
  for (const node of cluster.nodes) node.start();
  await t.resolves(cluster.settle(5000));
});
