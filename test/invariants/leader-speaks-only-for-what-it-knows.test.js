import t from 'tap';
import { ListOffsets } from '#ipc/kafka/apis/list-offsets.js';
import { OffsetCommit } from '#ipc/kafka/apis/offset-commit.js';
import { OffsetFetch } from '#ipc/kafka/apis/offset-fetch.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { LATEST } from '../simulation/consumer.js';
import { onePartition, TOPIC } from '../simulation/one-partition.js';

/** Lets another node take over, and returns a function that wakes the old leader, still believing that it leads. */
async function depose(cluster, node, group) {
  node.clock.pause();
  cluster.isolate(node);
  await cluster.until(() => ![undefined, node.id].includes(cluster.leaderOf(group)?.leader));
  cluster.client.forget();
  return () => node.clock.resume();
}

t.test('a new leader says nothing of the log end until its own first entry is applied', async (t) => {
  const { cluster, consumer, group, leader, followers, write } = await onePartition();
  await write('a', 'b', 'c');
  leader.kill();
  t.same(
    followers.map((node) => node.replica(group).log.kafkaCommitted),
    [0, 0],
    'the others have not heard of the commit',
  );
  for (const { disk } of followers) disk.extraLatencyMs = 50;

  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp: LATEST }] }];
  const [ends, fetchErrors] = [new Set(), new Set()];
  let askedWhileIgnorant = 0;
  while (ends.size === 0) {
    for (const node of followers) {
      const { raft, log } = node.replica(group);
      if (raft.role === 'leader' && log.kafkaCommitted === 0) askedWhileIgnorant++;
      const [listed] = (await cluster.run(cluster.client.send(node.id, ListOffsets, { topics }))).topics[0].partitions;
      if (listed.errorCode === 0) ends.add(listed.offset);
      fetchErrors.add((await cluster.run(consumer.fetchFrom(node.id, 3))).errorCode);
    }
  }
  t.ok(askedWhileIgnorant > 0);
  t.same([...ends], [3]);
  t.notOk(fetchErrors.has(ErrorCode.offsetOutOfRange));
});

t.test('a deposed leader does not call an offset out of range', async (t) => {
  const { cluster, consumer, group, leader, write } = await onePartition();
  await write('a');
  const wake = await depose(cluster, leader, group);
  await write('b', 'c');
  wake();
  await cluster.advance(1);
  t.ok(leader.replica(group).serving, 'it still believes that it leads');
  const { errorCode } = await cluster.run(consumer.fetchFrom(leader.id, 3));
  t.equal(errorCode, ErrorCode.notLeaderOrFollower);
  t.equal((await cluster.run(consumer.fetch(4))).errorCode, ErrorCode.offsetOutOfRange, 'whereas the real one may');
});

t.test('a deposed leader does not accuse a producer of skipping a sequence', async (t) => {
  const { cluster, producer, group, leader, batchOf, write } = await onePartition();
  await write('a');
  const wake = await depose(cluster, leader, group);
  await write('b');
  wake();
  const { errorCode } = await cluster.run(producer.sendTo(leader.id, batchOf('c')));
  t.equal(errorCode, ErrorCode.notLeaderOrFollower);
});

t.test('a deposed coordinator does not tell what a group has committed', async (t) => {
  const { cluster } = await onePartition();
  const { client } = cluster;
  const groupId = 'readers';
  const commit = (committedOffset) =>
    client.retry(async () => {
      client.forget();
      const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, committedOffset }] }];
      const response = await client.send(await client.coordinatorOf(groupId), OffsetCommit, { groupId, topics });
      return response?.topics[0].partitions[0].errorCode === 0;
    });
  await cluster.run(commit(1));
  await cluster.settle();
  const { group } = cluster.view.partitionFor('__consumer_offsets', groupId);
  const coordinator = cluster.nodes[cluster.leaderOf(group).leader];
  const wake = await depose(cluster, coordinator, group);
  await cluster.run(commit(2));
  wake();
  await cluster.advance(1);
  t.ok(coordinator.replica(group).serving, 'it still believes that it leads');
  const request = { groupId, topics: [{ name: TOPIC, partitionIndexes: [0] }] };
  t.equal((await cluster.run(client.send(coordinator.id, OffsetFetch, request))).errorCode, ErrorCode.notCoordinator);
});
