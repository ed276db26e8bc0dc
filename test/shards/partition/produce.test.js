import t from 'tap';
import { DescribeProducers } from '#ipc/kafka/apis/describe-producers.js';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { Compression, compression } from '#ipc/records/batch.js';
import { buildBatch } from '#ipc/records/build.js';
import { batchesOf } from '#ipc/records/read.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { SimulatedConsumer } from '../../simulation/consumer.js';
import { onePartition, TOPIC } from '../../simulation/one-partition.js';
import { SimulatedProducer } from '../../simulation/producer.js';

async function stage(settings) {
  const base = await onePartition({ settings });
  const { cluster, producer, leader } = base;
  const { producerId } = producer;
  const sendAt = (baseSequence, { producerEpoch = 0, count = 1, node = leader } = {}) => {
    const records = Array(count).fill({ value: 'x' });
    const batch = buildBatch({ records, timestamp: cluster.clock.now(), producerId, producerEpoch, baseSequence });
    return cluster.run(producer.sendTo(node.id, batch));
  };
  return { ...base, sendAt };
}

t.test('each of the last five batches may be retried, and no gap is accepted', async (t) => {
  const { sendAt, readAll } = await stage();
  for (const sequence of [0, 1, 2, 3, 4, 5, 5, 1])
    t.match(await sendAt(sequence), { errorCode: 0, baseOffset: sequence });
  for (const sequence of [0, 7]) t.match(await sendAt(sequence), { errorCode: ErrorCode.outOfOrderSequenceNumber });
  t.equal((await readAll()).length, 6);
});

t.test('a new epoch starts at 0 and shuts out the old one', async (t) => {
  const { sendAt } = await stage();
  await sendAt(0);
  t.match(await sendAt(1, { producerEpoch: 1 }), { errorCode: ErrorCode.outOfOrderSequenceNumber });
  t.match(await sendAt(0, { producerEpoch: 1 }), { errorCode: 0, baseOffset: 1 });
  t.match(await sendAt(1), { errorCode: ErrorCode.invalidProducerEpoch });
});

t.test("a producer's second batch cannot overtake a first that came before the election ended", async (t) => {
  const { cluster, group, leader, followers, sendAt } = await stage();
  const [node] = followers;
  await cluster.advance(5000);
  t.match(await sendAt(0, { node }), {
    errorCode: ErrorCode.notLeaderOrFollower,
    currentLeader: { leaderId: leader.id },
  });
  leader.replica(group).transferLeadership(node.id);
  await cluster.until(() => node.replica(group).serving);
  t.match(await sendAt(1, { node }), { errorCode: ErrorCode.notLeaderOrFollower });
  for (const sequence of [0, 1]) t.match(await sendAt(sequence, { node }), { errorCode: 0, baseOffset: sequence });
});

t.test('an unknown producer may start anywhere, and its sequence wraps', async (t) => {
  const { cluster, sendAt } = await stage();
  await cluster.advance(5000);
  t.match(await sendAt(2 ** 31 - 2, { count: 3 }), { errorCode: 0, baseOffset: 0 });
  t.match(await sendAt(1), { errorCode: 0, baseOffset: 3 });
});

t.test('a silent producer is forgotten on every replica', async (t) => {
  const { cluster, followers, sendAt } = await stage({
    'producer.id.expiration.ms': '5000',
    'producer.id.expiration.check.interval.ms': '500',
  });
  const request = { topics: [{ name: TOPIC, partitionIndexes: [0] }] };
  const known = async () => {
    const { topics } = await cluster.run(cluster.client.send(followers[0].id, DescribeProducers, request));
    return topics[0].partitions[0].activeProducers.map(({ lastSequence }) => lastSequence);
  };
  await sendAt(0, { count: 2 });
  await cluster.advance(4000);
  t.same(await known(), [1]);
  await cluster.advance(2000);
  t.same(await known(), []);
});

t.test('writes are refused while fewer than min.insync.replicas are in sync', async (t) => {
  const { cluster, followers, sendAt } = await stage({ 'min.insync.replicas': '3' });
  followers[0].kill();
  await cluster.advance(100);
  t.match(await sendAt(0), { errorCode: ErrorCode.notEnoughReplicas });
  followers[0].start();
  await cluster.settle();
  t.match(await sendAt(0), { errorCode: 0, baseOffset: 0 });
});

t.test('old record formats, zstd before version 7 and odd acks are refused', async (t) => {
  const { cluster, leader, readAll } = await stage();
  const errorOf = async (version, compression, acks = -1) => {
    const records = buildBatch({ records: [{ value: 'x' }], compression });
    const request = { acks, topicData: [{ name: TOPIC, partitionData: [{ index: 0, records }] }] };
    const { responses } = await cluster.run(cluster.client.send(leader.id, Produce, request, { version }));
    return responses[0].partitionResponses[0].errorCode;
  };
  t.equal(await errorOf(2, 'none'), ErrorCode.unsupportedVersion);
  t.equal(await errorOf(6, 'zstd'), ErrorCode.unsupportedCompressionType);
  t.equal(await errorOf(7, 'zstd', 2), ErrorCode.invalidRequiredAcks);
  t.equal(await errorOf(7, 'zstd'), 0);
  t.same(await readAll(), ['0=x']);
});

t.test("batches are stored in the topic's compression.type, if they fit in it", async (t) => {
  const cluster = await SimulatedCluster.start({ shards: [1] });
  const { client } = cluster;
  const send = (topic, value, codec) => {
    const batch = buildBatch({ records: [{ value }], compression: codec });
    return cluster.run(new SimulatedProducer(client, topic, 0, {}).sendTo(0, batch));
  };
  for (const [codec, code] of Object.entries(Compression)) {
    const configs = { 'compression.type': codec === 'none' ? 'uncompressed' : codec, 'max.message.bytes': 1000 };
    await cluster.run(cluster.createTopic(codec, { configs }));
    await cluster.settle();
    for (const given of ['none', 'lz4']) await send(codec, given, given);
    const { records, stored } = await cluster.run(new SimulatedConsumer(client, codec).fetch(0));
    t.same(
      [...batchesOf(records)].map((batch) => compression(batch)),
      [code, code],
    );
    t.equal(`${stored.map(({ value }) => value)}`, 'none,lz4');
  }
  t.equal((await send('none', 'x'.repeat(5000), 'gzip')).errorCode, ErrorCode.messageTooLarge);
  const topics = [{ topic: 'zstd', partitions: [{ partition: 0, fetchOffset: 0 }] }];
  const { responses } = await cluster.run(client.send(0, Fetch, { topics }, { version: 9 }));
  t.equal(responses[0].partitions[0].errorCode, ErrorCode.unsupportedCompressionType);
});

t.test('a batch that is too large for the log is refused, whatever max.message.bytes allows', async (t) => {
  const { cluster, producer, leader, batchOf } = await stage({ 'message.max.bytes': '10000000' });
  const answer = await cluster.run(producer.sendTo(leader.id, batchOf('x'.repeat(300_000))));
  t.match(answer, { errorCode: ErrorCode.messageTooLarge });
});
