// Faults that seeded runs or review found, each cut down to a script.
import t from 'tap';
import { SimulatedCluster } from './cluster.js';
import { onePartition } from './one-partition.js';

t.test('groups remember their first voters, although no entry or checkpoint names them', async (t) => {
  const cluster = await SimulatedCluster.start();
  await cluster.run(cluster.createTopic('young'));
  await cluster.settle();
  for (const node of cluster.nodes) node.losePower();
  for (const node of cluster.nodes) node.start();
  await t.resolves(cluster.settle(5000));
});

t.test('nodes that stop together do not wait for each other to take over', async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1, 1, 1] });
  await cluster.run(cluster.createTopic('spread', { partitions: 6 }));
  await cluster.settle();
  await t.resolves(cluster.run(Promise.all(cluster.nodes.map((node) => node.stop())), 500));
});

const BATCH_HEADER_AND_RECORD_PREFIX_BYTES = 67;
for (const [field, position] of [
  ['offset', 7],
  ['term', 12],
]) {
  t.test(`a replicated entry with a wrong ${field}, which no checksum covers, only closes its link`, async (t) => {
    const { cluster, followers, write, readAll } = await onePartition();
    cluster.network.tamper = (stream, bytes) => {
      if (stream.remoteHost !== followers[0].host || !bytes.includes('value')) return;
      bytes[bytes.indexOf('value') - BATCH_HEADER_AND_RECORD_PREFIX_BYTES + position] ^= 0x40;
      cluster.network.tamper = null;
      return bytes;
    };
    await write('value');
    await cluster.settle();
    t.match(followers[0].logs.map(({ message }) => message).join(), /malformed message: an entry (has|is out)/);
    t.same(await readAll(), ['0=value']);
  });
}

for (const role of ['leader', 'follower']) {
  t.test(`a ${role} that restarts with a damaged batch, of which its journal has no copy, is repaired`, async (t) => {
    const { cluster, leader, followers, group, write, readAll } = await onePartition();
    const node = role === 'leader' ? leader : followers[0];
    const { statistics } = node.replica(group).log.context;
    const values = [];
    // The small batch says that the large one is committed. A checkpoint would spare recovery from reading either.
    for (let isStaged = false; !isStaged;) {
      const { placedBytes, checkpoints } = statistics;
      for (const value of [`<${values.length}>`.padEnd(10_000), 'small']) {
        values.push(value);
        await write(value);
        await cluster.advance(100);
      }
      isStaged = statistics.placedBytes > placedBytes && statistics.checkpoints === checkpoints;
    }
    node.kill();
    const label = values.at(-2).trim();
    const path = node.disk.paths().find((each) => each.endsWith('.log') && node.disk.peek(each).includes(label));
    node.disk.corrupt(path, node.disk.peek(path).indexOf(label) + 5000);
    node.start();
    await cluster.until(() => node.logs.some(({ message }) => /checksum is wrong; repairing it/.test(message)));
    await cluster.settle();
    t.same(
      cluster.replicasOf(group).map(({ log }) => log.damage),
      [null, null, null],
    );
    t.same(
      await readAll(),
      values.map((value, offset) => `${offset}=${value}`),
    );
  });
}
