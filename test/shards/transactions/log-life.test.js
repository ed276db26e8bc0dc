// read_committed while the log under it is trimmed, compacted and moved.
import t from 'tap';
import { AlterPartitionReassignments } from '#ipc/kafka/apis/alter-partition-reassignments.js';
import { DeleteRecords } from '#ipc/kafka/apis/delete-records.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { EARLIEST, LATEST, SimulatedConsumer } from '../../simulation/consumer.js';
import { readCommitted, TransactionalProducer } from '../../simulation/transactional.js';

const TOPIC = 'ledger';

/**
 * One replica, in which `long` has an open transaction from offset 1 on. Through it run eight short ones, of which the
 * odd ones are aborted. Nearly every record has a segment of its own.
 */
async function stage(configs) {
  const settings = { 'log.cleaner.backoff.ms': '200', 'log.retention.check.interval.ms': '200' };
  const cluster = await SimulatedCluster.start({ shards: [1, 2], settings });
  const { client } = cluster;
  const run = (promise) => cluster.run(promise);
  await run(cluster.createTopic(TOPIC, { replicationFactor: 1, configs: { 'segment.bytes': 1024, ...configs } }));
  const [long, short] = ['long', 'short'].map((id) => new TransactionalProducer(client, id));
  const write = (producer, label) => run(producer.write(TOPIC, 0, [label.padEnd(300)]));
  await run(Promise.all([long.init(), short.init()]));
  for (let number = 0; number < 8; number++) {
    await write(short, `short${number}`);
    await write(long, `long${number}`);
    await run(short.end(number % 2 === 0));
  }
  await cluster.advance(100);

  const [all, committed] = [0, 1].map((isolation) => new SimulatedConsumer(client, TOPIC, 0, isolation));
  const offsetOf = (timestamp) => run(committed.listOffset(timestamp));
  return {
    cluster,
    run,
    offsetOf,
    stored: async () => (await run(all.readAll())).map(({ value }) => String(value).trim()),
    async endLong(commit) {
      await run(long.end(commit));
      await cluster.advance(3000);
    },
    async visible(from) {
      return (await run(readCommitted(committed, from ?? (await offsetOf(EARLIEST))))).map((value) => value.trim());
    },
  };
}

t.test(
  'a replica that moves takes its aborts and its open transaction along, though their start is gone',
  async (t) => {
    const { cluster, run, offsetOf, endLong, visible } = await stage();
    const from = cluster.leaderOf(cluster.groupOf(TOPIC)).leader;
    const deletion = [{ name: TOPIC, partitions: [{ partitionIndex: 0, offset: 4 }] }];
    await run(cluster.client.send(from, DeleteRecords, { topics: deletion }));
    await cluster.advance(1000);
    const move = [{ name: TOPIC, partitions: [{ partitionIndex: 0, replicas: [1 - from] }] }];
    await run(cluster.client.send(from, AlterPartitionReassignments, { topics: move }));
    await cluster.until(() => cluster.nodes[from].replica(cluster.groupOf(TOPIC)) === undefined);

    t.same([await offsetOf(EARLIEST), await offsetOf(LATEST), await visible()], [4, 4, []]);
    await endLong(false);
    t.same([await offsetOf(LATEST), await visible()], [25, ['short2', 'short4', 'short6']]);
  },
);

t.test('retention may take the start of a transaction, and what is left of it follows its outcome', async (t) => {
  for (const commit of [true, false]) {
    const { stored, offsetOf, endLong, visible } = await stage({ 'retention.bytes': 6000 });
    await endLong(commit);
    t.ok((await offsetOf(EARLIEST)) > 1);
    const left = await stored();
    t.ok(left.includes('long7') && left.includes('short7'));
    t.same(
      await visible(),
      left.filter((label) => (label.startsWith('long') ? commit : label.at(-1) % 2 === 0)),
    );
  }
});

t.test('compaction waits for an open transaction, then drops what was aborted and nothing else', async (t) => {
  const configs = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0, 'delete.retention.ms': 0 };
  const { cluster, stored, endLong, visible } = await stage(configs);
  await cluster.advance(3000);
  t.equal((await stored()).length, 16);
  await endLong(false);
  t.same((await stored()).slice(0, 4), ['short0', 'short2', 'short4', 'short6']);
  for (let from = 0; from < 25; from++) {
    t.same(
      await visible(from),
      [0, 2, 4, 6].filter((number) => 3 * number >= from).map((number) => `short${number}`),
    );
  }
});
