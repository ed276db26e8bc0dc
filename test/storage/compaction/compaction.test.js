import assert from 'node:assert';
import * as fc from 'fast-check';
import t from 'tap';
import { inlinePool } from '#ipc/pool.js';
import { BATCH_HEADER_BYTES, isControl } from '#ipc/records/batch.js';
import { MAX_INFLATED_BYTES } from '#ipc/records/compression.js';
import { batchesOf, readRecords } from '#ipc/records/read.js';
import {
  abortOf,
  commitOf,
  compact,
  consume,
  copyLog,
  inTransaction,
  keyed,
  padded,
  readOnce,
  StorageNode,
  tableOf,
} from '../../support/store.js';

async function logWith(batches, settings) {
  const node = await StorageNode.started();
  const log = node.create(1, settings);
  await node.write(log, batches);
  return { node, log };
}

async function markerCount(node, log) {
  return [...batchesOf((await node.run(readOnce(log, 0))).bytes)].filter((batch) => isControl(batch)).length;
}

t.test('only the latest record of each key stays, however small the key map, in every codec', async (t) => {
  const batch = fc.record({
    values: fc.dictionary(fc.nat(40).map(String), fc.option(fc.constantFrom(5, 2000), { freq: 5 }), { minKeys: 1 }),
    compression: fc.constantFrom('none', 'gzip', 'snappy', 'lz4', 'zstd'),
  });
  const property = fc.property(
    fc.array(batch, { minLength: 1, maxLength: 30, size: 'max' }),
    fc.constantFrom(200, 1 << 16),
    async (batches, mapBytes) => {
      const built = batches.map(({ values, compression }, index) => {
        const entries = Object.entries(values).map(([key, bytes]) => [key, bytes && padded(index, bytes)]);
        return keyed(Object.fromEntries(entries), { compression });
      });
      const { node, log } = await logWith(built, { segmentBytes: 20_000 });
      const before = await node.run(consume(log));
      while (await node.run(compact(log, { deleteRetentionMs: 1e9 }, { mapBytes }))) {
        assert.deepEqual(tableOf(await node.run(consume(log))), tableOf(before));
      }
      await node.restart();
      const latest = before.filter(([offset, key]) => before.findLast((record) => record[1] === key)[0] === offset);
      assert.deepEqual(await node.run(consume(node.log(1))), latest);
    },
  );
  await t.resolves(fc.assert(property, { seed: 7, numRuns: 12 }));
});

t.test('a tombstone stays for its retention, then goes without new writes', async (t) => {
  const { node, log } = await logWith([keyed({ a: '1', b: '1' }), keyed({ a: null }), keyed({ c: '1' })]);
  await node.run(compact(log));
  const kept = [
    [1, 'b', '1'],
    [2, 'a', undefined],
    [3, 'c', '1'],
  ];
  t.same(await node.run(consume(log)), kept);
  t.notOk(await node.run(compact(log)), 'nothing is due yet');
  await node.clock.advance(1000);
  t.notOk(await node.run(compact(log, { deleteRetentionMs: null })), 'nor ever, if the topic is tiered');
  t.ok(await node.run(compact(log)));
  t.same(await node.run(consume(log)), [kept[0], kept[2]]);
  t.notOk(await node.run(compact(log)));
});

t.test(
  'a consumer reaches the end from every offset when the tail of a batch, segment or transaction is gone',
  async (t) => {
    const tails = {
      batch: [keyed({ a: '1', b: null })],
      segment: [keyed({ a: padded(1, 3000) }), keyed({ b: padded(2, 3000) }), keyed({ b: null })],
      abort: [keyed({ a: '1' }), inTransaction(7, { a: 'no', b: 'no' }), abortOf(7, 1, 4)],
      commit: [keyed({ a: '1' }), inTransaction(7, { b: null }), commitOf(7)],
    };
    for (const [name, batches] of Object.entries(tails)) {
      const { node, log } = await logWith(batches, { segmentBytes: 4000 });
      log.appendHidden(1, Buffer.from('election'), 2);
      await node.write(log, []);
      while (await node.run(compact(log))) await node.clock.advance(1000);
      const counts = [];
      for (let offset = 0; offset < log.kafkaCommitted; offset++)
        counts.push((await node.run(consume(log, offset))).length);
      t.same(counts, [1, ...Array(log.kafkaCommitted - 1).fill(0)], name);
    }
  },
);

t.test('aborted records shadow nothing, and a marker outlasts its records', async (t) => {
  const { node, log } = await logWith([
    inTransaction(1, { a: 'committed' }),
    inTransaction(2, { a: 'aborted' }),
    commitOf(1),
    abortOf(2, 1, 4),
    keyed({ b: '1' }),
  ]);
  await node.run(compact(log));
  t.same(tableOf(await node.run(consume(log))).get('a'), 'committed');
  t.equal(await markerCount(node, log), 2);
  await node.clock.advance(1000);
  await node.run(compact(log));
  t.equal(await markerCount(node, log), 1);
  await node.write(log, [keyed({ a: 'newer' })]);
  while (await node.run(compact(log))) await node.clock.advance(1000);
  t.equal(await markerCount(node, log), 0);
});

t.test('the dirty ratio, both lags and the stable offset decide what is compacted', async (t) => {
  const { node, log } = await logWith([keyed({ big: padded(1, 9000), a: '1' })]);
  await node.run(compact(log));
  await node.write(log, [keyed({ a: '2' }, { timestamp: node.clock.now() })]);
  for (const policy of [{ minDirtyRatio: 0.5 }, { minLagMs: 5000 }, { limit: 2 }]) {
    t.notOk(await node.run(compact(log, policy)), JSON.stringify(policy));
  }
  await node.clock.advance(6000);
  t.ok(await node.run(compact(log, { minDirtyRatio: 0.5, minLagMs: 5000, maxLagMs: 6000 })));
  t.equal((await node.run(consume(log))).length, 2);
});

t.test('a replica that missed a tombstone must take the whole compacted log, so the key stays deleted', async (t) => {
  const { node, log } = await logWith([keyed({ a: '1', b: '1' })]);
  const follower = node.create(2);
  await node.write(follower, [keyed({ a: '1', b: '1' })]);
  await node.write(log, [keyed({ a: null }), keyed({ c: '1' })]);
  while (await node.run(compact(log))) await node.clock.advance(1000);
  t.equal(await node.run(log.readCommittedEntries(follower.end, 1000)), null);
  await node.run(copyLog(log, follower));
  await node.write(follower, [keyed({ d: '1' })]);
  t.same([...tableOf(await node.run(consume(follower))).keys()], ['b', 'c', 'd']);
});

t.test('a round that meets damage, or is cancelled, changes nothing', async (t) => {
  const { node } = await logWith([keyed({ a: padded(1, 9000) }), keyed({ a: padded(2, 9000) })]);
  await node.restart('close');
  const log = node.log(1);
  const files = node.segmentFiles();
  node.disk.corrupt(files[0], 12_000);
  t.notOk(await node.run(compact(log, {}, { isCancelled: () => true })));
  t.notOk(await node.run(compact(log)));
  await node.clock.advance(100);
  t.same([log.owner.damage.length, node.segmentFiles()], [1, files]);
});

t.test('a batch with a tombstone, at the limit of inflation, can still be read after compaction', async (t) => {
  const batchOf = (bytes, compression) => keyed({ large: Buffer.alloc(bytes), gone: null }, { compression });
  const overheadBytes = batchOf(2 ** 21).length - BATCH_HEADER_BYTES - 2 ** 21;
  const { node, log } = await logWith([batchOf(MAX_INFLATED_BYTES - overheadBytes, 'zstd')]);
  t.ok(await node.run(compact(log)));
  const { bytes } = await node.run(readOnce(log, 0));
  t.equal([...readRecords(bytes)].length, 2);
  await node.clock.advance(2000);
  t.notOk(await node.run(compact(log)), 'a tombstone without a horizon makes no round due');
});

t.test('keeping tombstones for ever leaves the times of records as they were', async (t) => {
  const { node, log } = await logWith([keyed({ kept: '1', gone: null }, { timestamp: 1001 })]);
  await node.run(compact(log, { deleteRetentionMs: 2 ** 63 }));
  const { bytes } = await node.run(readOnce(log, 0));
  t.same(
    Array.from(readRecords(bytes), ({ timestamp }) => timestamp),
    [1001, 1001],
  );
});

t.test('rounds share one key map, and none sees the keys of another', async (t) => {
  const memories = new Set();
  const pool = {
    run(task, input) {
      if (task.name === 'MapKeys') memories.add(input.keys.buffer ?? input.keys);
      return inlinePool.run(task, input);
    },
  };
  const { node, log } = await logWith([keyed({ a: '1' }), keyed({ b: '1' }), keyed({ a: '2' })]);
  const other = node.create(2);
  await node.write(other, [keyed({ c: '1' })]);
  await node.write(other, [keyed({ a: '1' }), keyed({ d: '1' })]);
  for (const each of [other, log]) await node.run(compact(each, {}, { pool }));
  await node.write(other, [keyed({ e: '1' }), keyed({ f: '1' }), keyed({ g: '1' })]);
  await node.run(compact(other, {}, { pool }));
  t.same([memories.size, (await node.run(consume(other))).length], [1, 6]);
});
