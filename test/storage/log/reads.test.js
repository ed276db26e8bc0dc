import assert from 'node:assert';
import * as fc from 'fast-check';
import t from 'tap';
import { buildBatch } from '#ipc/records/build.js';
import { RecordCursor } from '#ipc/records/cursor.js';
import { batchesOf, readRecords } from '#ipc/records/read.js';
import { entrySize, entrySpan } from '#storage/log/entry.js';
import { abortOf, batchOf, consume, inTransaction, padded, readOnce, StorageNode } from '../../support/store.js';

const timed = (timestamps, compression) =>
  buildBatch({ records: timestamps.map((timestamp) => ({ timestamp, value: padded(timestamp, 700) })), compression });

t.test('any read, from cache or disk, gives the batches that a list of them would', async (t) => {
  const item = fc.oneof(fc.constant('hidden'), {
    weight: 3,
    arbitrary: fc.record({ count: fc.integer({ min: 1, max: 4 }), bytes: fc.constantFrom(1, 300, 4000, 9000) }),
  });
  // Longer reads could be cut short by the budget for pinned pages.
  const query = fc.record({ from: fc.nat(), to: fc.nat(), maxBytes: fc.nat(40_000), atLeastOne: fc.boolean() });
  const property = fc.property(
    fc.array(item, { minLength: 1, maxLength: 60, size: 'max' }),
    fc.array(query, { minLength: 10, maxLength: 10 }),
    fc.boolean(),
    async (items, queries, restarts) => {
      const node = await StorageNode.started();
      const written = node.create(1, { segmentBytes: 70_000 });
      const entries = items.map((each) => {
        const kafka = written.kafkaEnd;
        const entry =
          each === 'hidden'
            ? written.appendHidden(1, Buffer.from('command'), 1)
            : written.appendBatch(batchOf(...Array(each.count).fill(padded(kafka, each.bytes))), 1);
        return { raft: entry.offset, kafka, end: written.kafkaEnd, bytes: Buffer.from(entry.bytes) };
      });
      await node.write(written, []);
      if (restarts) await node.restart('close');
      const log = node.log(1);
      for (const { from, to, maxBytes, atLeastOne } of queries) {
        const [offset, end] = [from, to].map((value) => value % (log.kafkaCommitted + 1));
        const expected = [];
        let room = maxBytes;
        for (const entry of entries.filter((e) => e.end > Math.max(e.kafka, offset) && e.kafka < end && offset < end)) {
          room -= entry.bytes.length;
          if (room >= 0 || (atLeastOne && expected.length === 0)) expected.push(entry.bytes);
          if (room < 0) break;
        }
        const { bytes } = await node.run(readOnce(log, offset, { end, maxBytes, atLeastOne }));
        assert(bytes.equals(Buffer.concat(expected)));

        const index = from % entries.length;
        const raw = await node.run(log.readCommittedEntries(entries[index].raft, maxBytes));
        const rest = Buffer.concat(entries.slice(index).map((entry) => entry.bytes));
        assert(raw.bytes.length > 0 && raw.bytes.equals(rest.subarray(0, raw.bytes.length)));
        let rawEnd = entries[index].raft;
        for (let at = 0; at < raw.bytes.length; at += entrySize(raw.bytes, at)) rawEnd += entrySpan(raw.bytes, at);
        assert.equal(raw.end, rawEnd);
        assert.equal(log.toKafka(entries[index].raft), entries[index].kafka);
      }
      await node.clock.advance(100);
      const { fetches, loads } = node.store.context.cache;
      assert.deepEqual([fetches.used, loads.used], [0, 0]);
    },
  );
  await t.resolves(fc.assert(property, { seed: 4, numRuns: 60 }));
});

t.test('a read of recent records needs no promise, and readers that never let go cannot stop writes', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1);
  const held = [];
  for (let offset = 0; offset < 60; offset++) {
    await node.write(log, [batchOf(padded(offset, 16_000))]);
    held.push(log.read({ offset, end: offset + 1, maxBytes: 1, atLeastOne: true }));
  }
  const firstValue = (read) => [...readRecords(Buffer.concat(read.buffers()))][0].value.toString();
  t.equal(firstValue(held[0]), padded(0, 16_000), 'a pinned page is not reused');
  t.equal(held[59].bytes, 0, 'their budget is spent');
  t.equal((await node.run(log.readCommittedEntries(0, 1))).end, 1, 'followers have their own');
  for (const read of held) read.release();
  t.equal((await node.run(readOnce(log, 59))).next, 60);
});

for (const compression of ['none', 'gzip']) {
  t.test(`time queries look inside a batch (${compression}), and never below the log start`, async (t) => {
    const node = await StorageNode.started();
    const log = node.create(1);
    await node.write(log, [timed([2, 4, 6, 8], compression)], 5);
    t.same(await node.run(log.offsetForTime(3)), { offset: 1, timestamp: 4, term: 5 });
    t.equal(await node.run(log.offsetForTime(9)), null);
    log.raiseStart(2);
    t.same(await node.run(log.offsetForTime(3)), { offset: 2, timestamp: 6, term: 5 });
  });
}

t.test('time queries agree with a search of all records when times are out of order', async (t) => {
  const node = await StorageNode.started();
  const times = Array.from({ length: 400 }, (_, index) => index * 3 + ((index * 7919) % 500));
  times[30] = 5000;
  const batches = Array.from({ length: 100 }, (_, index) => timed(times.slice(index * 4, index * 4 + 4)));
  await node.write(node.create(1, { segmentBytes: 90_000 }), batches);
  await node.restart('close');
  const log = node.log(1);
  for (const start of [0, 31, 250]) {
    log.raiseStart(start);
    const found = [];
    const asked = Array.from({ length: 20 }, (_, index) => index * 97);
    for (const timestamp of asked) found.push((await node.run(log.offsetForTime(timestamp)))?.offset ?? -1);
    t.same(
      found,
      asked.map((timestamp) => times.findIndex((time, offset) => offset >= start && time >= timestamp)),
    );
    const latest = await node.run(log.offsetOfMaxTimestamp());
    t.equal(latest.offset, times.indexOf(Math.max(...times.slice(start)), start));
  }
});

t.test('the aborted list is complete and sorted, wherever the markers lie', async (t) => {
  const node = await StorageNode.started();
  const batches = [inTransaction(1, { long: 'open' })];
  for (let round = 0; round < 40; round++) {
    batches.push(inTransaction(2, { short: padded(round, 6000) }), abortOf(2, batches.length, 0));
  }
  batches.push(abortOf(1, 0, batches.length + 1));
  await node.write(node.create(1, { segmentBytes: 80_000 }), batches);
  for (const step of ['cached', 'restarted']) {
    const read = await node.run(readOnce(node.log(1), 41, { end: 45, withAborted: true }));
    t.equal([...batchesOf(read.bytes)].length, 4);
    t.same(
      read.aborted.map(({ producerId, firstOffset, lastOffset }) => [producerId, firstOffset, lastOffset]),
      [
        [1, 0, 81],
        [2, 41, 42],
        [2, 43, 44],
      ],
      step,
    );
    await node.restart('close');
  }
});

t.test('terms answer for Raft and for leader epochs', async (t) => {
  const node = await StorageNode.started();
  let log = node.create(1);
  t.same([log.lastTerm, log.termAt(0), log.epochEnd(0)], [0, -1, null]);
  for (const [term, values] of [
    [2, ['a', 'b']],
    [4, []],
    [5, ['c']],
    [7, []],
  ]) {
    log.appendHidden(1, Buffer.alloc(0), term);
    await node.write(log, values.length > 0 ? [batchOf(...values)] : [], term);
  }
  await node.restart('close');
  log = node.log(1);
  const each = (count, ask) => Array.from({ length: count }, (_, value) => ask(value));
  t.same(
    each(8, (offset) => log.termAt(offset)),
    [2, 2, 2, 4, 5, 5, 7, -1],
  );
  t.same(
    each(8, (term) => log.termEnd(term)),
    [0, 0, 3, 3, 4, 6, 6, 7],
  );
  t.equal(log.termStart(5), 4);
  t.same(
    each(9, (epoch) => Object.values(log.epochEnd(epoch) ?? {}).join()),
    ['0,0', '1,0', '2,2', '2,2', '2,2', '5,3', '5,3', '7,3', ''],
  );
});

t.test('new records stay in memory once readers have been seen to come late, and not for a glance', async (t) => {
  const node = await StorageNode.started({ sizes: { cacheBytes: 2 ** 22, checkpointBytes: 2 ** 24 } });
  const { cache } = node.store.context;
  let group = 0;
  const filled = async () => {
    const log = node.create(++group);
    for (let count = 0; count < 50; count++) await node.write(log, Array(4).fill(batchOf(padded(count, 5000))));
    return log;
  };
  const missesOf = async (log) => {
    const before = node.store.statistics().cacheMisses;
    await node.run(consume(log));
    return node.store.statistics().cacheMisses - before;
  };
  await node.run(readOnce(await filled(), 0));
  const second = await filled();
  t.ok(cache.usedBytes < 2 ** 20);
  t.ok((await missesOf(second)) > 0);
  t.equal(await missesOf(await filled()), 0);
  await node.clock.advance(601_000);
  t.notOk(cache.expectsReader(-Infinity));
});

t.test('a search by time inflates few batches, and waits for a turn with time for that', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1);
  await node.write(log, [timed([900, 1], 'gzip'), ...Array.from({ length: 30 }, (_, i) => timed([10 + i], 'gzip'))]);
  log.raiseStart(1);
  const opened = t.capture(RecordCursor.prototype, 'open', RecordCursor.prototype.open);
  t.match(await node.run(log.offsetOfMaxTimestamp()), { offset: 31, timestamp: 39 });
  t.equal(opened().length, 4, 'the first batch, which begins before the start, three times, and then the last');

  const { searching } = log.context;
  const spend = searching.spend.bind(searching);
  const wasSpent = [];
  searching.spend = (action) => {
    wasSpent.push(searching.isSpent);
    const result = spend(action);
    searching.spentMs = Infinity;
    return result;
  };
  await node.run(Promise.all([20, 25, 30].map((timestamp) => log.offsetForTime(timestamp))));
  t.same(new Set(wasSpent), new Set([false]));
});
