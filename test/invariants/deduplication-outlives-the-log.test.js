import t from 'tap';
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { LATEST } from '../simulation/consumer.js';
import { onePartition, TOPIC } from '../simulation/one-partition.js';

t.test('a retry gets its first offset after its segments are gone, from a snapshot, and after a restart', async (t) => {
  const { cluster, producer, consumer, group, leader, followers, batchOf, write } = await onePartition({
    settings: { 'log.segment.bytes': '1024', 'log.retention.check.interval.ms': '100' },
  });
  const [absent] = followers;
  absent.kill();
  await write('first'.padEnd(900));
  const batch = batchOf('retried'.padEnd(900));
  const retry = async () => (await cluster.run(producer.send([batch])))[0];
  t.equal(await retry(), 1);
  await write('last'.padEnd(900));
  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: 3 }] }];
  await cluster.run(cluster.client.send(leader.id, DeleteRecords, { topics, timeoutMs: 1000 }));
  await cluster.until(() => leader.replica(group).log.segments.every(({ base }) => base.kafka > 1));
  t.equal(await retry(), 1, 'after eviction');

  absent.start();
  await cluster.settle();
  cluster.leaderOf(group).transferLeadership(absent.id);
  await cluster.until(() => absent.replica(group).serving);
  t.equal(await retry(), 1, 'on a replica that never held the batch');

  for (const node of cluster.nodes) node.losePower();
  for (const node of cluster.nodes) node.start();
  t.equal(await retry(), 1, 'after a power cut');
  t.equal(await cluster.run(consumer.listOffset(LATEST)), 3);
});

t.test('a write of unknown outcome times out, and so does a retry that waits for it', async (t) => {
  const { cluster, producer, leader, batchOf, readAll } = await onePartition();
  const batch = batchOf('a');
  cluster.isolate(leader);
  const attempts = await cluster.run(Promise.all([batch, batch].map((each) => producer.sendTo(leader.id, each))));
  const timedOut = { errorCode: ErrorCode.requestTimedOut, baseOffset: -1 };
  t.match(attempts, [timedOut, timedOut]);
  cluster.network.heal();
  t.same(await cluster.run(producer.send([batch])), [0]);
  t.same(await readAll(), ['0=a']);
});
