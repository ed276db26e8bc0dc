import t from 'tap';
import { sleep } from '#ipc/clock.js';
import { TRANSACTIONS_TOPIC } from '#ipc/cluster/internal-topics.js';
import { OffsetFetch } from '#ipc/kafka/apis/offset-fetch.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { buildBatch } from '#ipc/records/build.js';
import { MarkOffsets } from '#shards/messages/groups.js';
import { WriteMarker } from '#shards/messages/partitions.js';
import { JoinTransaction } from '#shards/messages/transactions.js';
import { hasEnded, NO_SERIAL, nextSerial } from '#shards/transactions/serial.js';
import { LATEST } from '../../simulation/consumer.js';
import { TOPIC } from '../../simulation/one-partition.js';
import { ID, stage } from './stage.js';

/** Passes the reply to each `call` between shards through `intercept(reply, resend)`. */
function tap(cluster, call, intercept) {
  for (const shard of cluster.nodes.flatMap(({ shards }) => shards)) {
    const askLeader = shard.askLeader.bind(shard);
    shard.askLeader = async (...question) => {
      const reply = await askLeader(...question);
      return question[1] === call ? intercept(reply, () => askLeader(...question)) : reply;
    };
  }
}

t.test('a late copy of a marker does not end the next transaction of the same epoch', async (t) => {
  const { cluster, run, producer, send, visible } = await stage();
  const copies = [];
  for (const call of [WriteMarker, MarkOffsets]) tap(cluster, call, (reply, resend) => copies.push(resend) && reply);
  await send('committed');
  await run(producer.commitOffset('group', TOPIC, 1));
  await run(producer.end(true));
  await send('aborted');
  await run(producer.commitOffset('group', TOPIC, 2));
  t.match(await run(Promise.all(copies.map((resend) => resend()))), [{ errorCode: 0 }, { errorCode: 0 }]);
  await run(producer.end(false));

  t.same(await visible(), ['committed']);
  const request = { groupId: 'group', topics: [{ name: TOPIC, partitionIndexes: [0] }] };
  const { topics } = await run(
    cluster.client.send(await run(cluster.client.coordinatorOf('group')), OffsetFetch, request),
  );
  t.equal(topics[0].partitions[0].committedOffset, 1);
});

t.test('a coordinator that takes over a decided transaction adds no second marker', async (t) => {
  const { cluster, run, producer, consumer, send, visible } = await stage();
  const home = cluster.view.partitionFor(TRANSACTIONS_TOPIC, ID).group;
  const first = cluster.leaderOf(home);
  tap(cluster, WriteMarker, (reply) => (first.handOver() ? null : reply));
  await send('a');
  await run(producer.end(true));
  t.same(await visible(), ['a']);
  t.not(cluster.leaderOf(home), first);
  t.equal(cluster.leaderOf(home).log.committed, cluster.leaderOf(home).log.end);
  t.equal(await run(consumer.listOffset(LATEST)), 2);
});

t.test('a write whose transaction ends while it is being verified opens nothing', async (t) => {
  const { cluster, run, producer, consumer, committed } = await stage();
  await run(producer.add(TOPIC, 0));
  const verdicts = [];
  const ended = producer.client.retry(() => verdicts.length > 0).then(() => producer.end(false));
  tap(cluster, JoinTransaction, async (reply) => {
    verdicts.push(reply.errorCode);
    await ended;
    await producer.client.retry(async () => (await consumer.listOffset(LATEST)) > 0);
    return reply;
  });
  t.equal((await run(producer.send(TOPIC, 0, ['late']))).errorCode, ErrorCode.invalidTxnState);
  t.same(verdicts, [ErrorCode.none, ErrorCode.invalidTxnState]);
  t.same([await run(consumer.listOffset(LATEST)), await run(committed.listOffset(LATEST))], [1, 1]);
});

t.test("a producer's second batch cannot overtake its refused first, however long it takes to verify", async (t) => {
  const { cluster, run, producer, leader } = await stage({ raisesEpochs: true });
  await cluster.advance(3000);
  let verdicts = 0;
  tap(cluster, JoinTransaction, (reply) => (verdicts++ === 0 ? null : sleep(cluster.clock, 2500).then(() => reply)));
  const attempts = [0, 1].map(async (baseSequence) => {
    const records = buildBatch({ ...producer.identity, baseSequence, transactional: true, records: [{ value: 'x' }] });
    const topicData = [{ name: TOPIC, partitionData: [{ index: 0, records }] }];
    const response = await cluster.client.send(leader.id, Produce, { transactionalId: ID, topicData }, { version: 12 });
    return response.responses[0].partitionResponses[0].errorCode;
  });
  t.same(await run(Promise.all(attempts)), [ErrorCode.notEnoughReplicas, ErrorCode.notLeaderOrFollower]);
});

t.test('serials are compared across their wrap', async (t) => {
  const last = 2 ** 31 - 1;
  t.same([nextSerial(NO_SERIAL), nextSerial(last)], [0, 0]);
  t.same([hasEnded(last, 0), hasEnded(0, 0), hasEnded(0, last), hasEnded(last, NO_SERIAL)], [true, true, false, false]);
  t.equal(hasEnded(2 ** 30, 5), false, 'a partition may miss many transactions');
});
