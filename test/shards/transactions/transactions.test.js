import t from 'tap';
import { TRANSACTIONS_TOPIC } from '#ipc/cluster/internal-topics.js';
import { EndTxn } from '#ipc/kafka/apis/end-txn.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { LATEST } from '../../simulation/consumer.js';
import { TOPIC } from '../../simulation/one-partition.js';
import { TransactionalProducer } from '../../simulation/transactional.js';
import { ID, stage } from './stage.js';

t.test('the end offset counts records and markers, and nothing of Raft', async (t) => {
  const { cluster, run, producer, consumer, leader, send, visible } = await stage();
  t.equal(await run(consumer.listOffset(LATEST)), 0);
  leader.kill();
  t.equal(await run(consumer.listOffset(LATEST)), 0, 'after an election');
  await send('a', 'b', 'c');
  await run(producer.end(false));
  t.same(await visible(), []);
  t.equal(await cluster.run(consumer.listOffset(LATEST)), 4);
});

t.test('an open transaction of one record at offset 0 hides it, without an error', async (t) => {
  const { run, committed, send } = await stage();
  await send('open');
  t.match(await run(committed.fetch(0)), { errorCode: 0, lastStableOffset: 0, highWatermark: 1, next: 0 });
});

for (const raisesEpochs of [false, true]) {
  const flow = raisesEpochs ? 'with KIP-890' : 'in the older flow';

  t.test(`a commit whose reply and coordinator are lost succeeds when retried, ${flow}`, async (t) => {
    const { cluster, run, producer, send, coordinator, visible } = await stage({ raisesEpochs });
    await send('a');
    const node = coordinator();
    const home = cluster.view.partitionFor(TRANSACTIONS_TOPIC, ID).group;
    const { committed } = node.replica(home).log;
    void cluster.client.send(
      node.id,
      EndTxn,
      { ...producer.identity, committed: true },
      { version: raisesEpochs ? 5 : 3 },
    );
    await cluster.until(() => node.replica(home).log.committed > committed);
    node.kill();
    t.same(await visible(), ['a'], 'the next coordinator finishes it unasked');
    t.match(await run(producer.end(true)), { errorCode: 0 });
  });

  t.test(`a transaction that times out is aborted and cannot commit, ${flow}`, async (t) => {
    const { cluster, run, producer, committed, send, visible } = await stage({ raisesEpochs, timeoutMs: 1000 });
    await send('late');
    await cluster.advance(12_000);
    t.equal(await run(committed.listOffset(LATEST)), 2);
    t.match(await run(producer.end(true)), { errorCode: ErrorCode.producerFenced });
    t.match(await run(producer.init()), { errorCode: 0 }, 'its producer may start again');
    await send('next');
    await run(producer.end(true));
    t.same(await visible(), ['next']);
  });

  t.test(`a new instance aborts the open transaction and fences the old one, ${flow}`, async (t) => {
    const { cluster, run, producer, send, visible } = await stage({ raisesEpochs });
    await send('zombie');
    const fresh = new TransactionalProducer(cluster.client, ID, { raisesEpochs });
    await run(fresh.init());
    t.match(await run(producer.send(TOPIC, 0, ['zombie'])), { errorCode: ErrorCode.invalidProducerEpoch });
    for (const refused of [producer.end(true), producer.init()]) {
      t.match(await run(refused), { errorCode: ErrorCode.producerFenced });
    }
    await run(fresh.write(TOPIC, 0, ['alive']));
    await run(fresh.end(true));
    t.same(await visible(), ['alive']);
  });
}

t.test('with KIP-890, an EndTxn delayed until the next transaction has begun is fenced', async (t) => {
  const { cluster, run, producer, send, coordinator, visible } = await stage({ raisesEpochs: true });
  await send('first');
  const delayed = { ...producer.identity, committed: true };
  await run(producer.end(true));
  await send('second');
  t.match(await run(cluster.client.send(coordinator().id, EndTxn, delayed)), { errorCode: ErrorCode.producerFenced });
  await run(producer.end(false));
  t.same(await visible(), ['first']);
});

t.test('a write to a partition that is not in the transaction is refused, before it and after', async (t) => {
  const { run, producer, consumer, send, visible } = await stage();
  t.match(await run(producer.send(TOPIC, 0, ['early'])), { errorCode: ErrorCode.invalidTxnState });
  await send('a');
  await run(producer.end(true));
  t.same(await visible(), ['a']);
  t.match(await run(producer.send(TOPIC, 0, ['late'])), { errorCode: ErrorCode.invalidTxnState });
  t.equal(await run(consumer.listOffset(LATEST)), 2);
});

t.test('a commit cannot be reversed, nor made without a transaction', async (t) => {
  const { run, producer, send, visible } = await stage();
  t.match(await run(producer.end(true)), { errorCode: ErrorCode.invalidTxnState });
  await send('a');
  await run(producer.end(true));
  t.match(await run(producer.end(false)), { errorCode: ErrorCode.invalidTxnState });
  t.same(await visible(), ['a']);
});

t.test('aborts and an open transaction survive a power cut, and leave no state behind', async (t) => {
  const { cluster, run, producer, group, send, visible } = await stage({ raisesEpochs: true });
  const snapshotBytes = async (aborts) => {
    for (let count = 0; count < aborts; count++) {
      await send('aborted');
      await run(producer.end(false));
    }
    await cluster.advance(100);
    return cluster.leaderOf(group).save().length;
  };
  t.equal(await snapshotBytes(1), await snapshotBytes(50));
  await send('open');
  for (const node of cluster.nodes) node.losePower();
  for (const node of cluster.nodes) node.start();
  t.same(await visible(), []);
  t.match(await run(producer.end(true)), { errorCode: 0 });
  t.same(await visible(), ['open']);
});

t.test('an idle transactional id is forgotten', async (t) => {
  const { cluster, run, producer } = await stage({}, { 'transactional.id.expiration.ms': '1000' });
  await cluster.advance(12_000);
  t.match(await run(producer.add(TOPIC, 0)), { errorCode: ErrorCode.invalidProducerIdMapping });
});
