import t from 'tap';
import { readRecords } from '#ipc/records/read.js';
import { evictBelow } from '#storage/retention.js';
import {
  abortOf,
  compact,
  holdBack,
  inTransaction,
  numbered,
  padded,
  readOnce,
  StorageNode,
} from '../support/store.js';

const REMOVALS = {
  retention(log) {
    log.raiseStart(log.kafkaCommitted);
    return evictBelow(log, log.kafkaStart);
  },
  compaction: (log) => compact(log),
  'topic deletion': async (log) => log.drop(),
};

for (const [name, remove] of Object.entries(REMOVALS)) {
  t.test(`a read that races with ${name} gets its records and aborted ranges, then frees the files`, async (t) => {
    const node = await StorageNode.started({ sizes: { cacheBytes: 1 << 20 } });
    const values = Array.from({ length: 30 }, (_, index) => padded(index, 3000));
    const batches = [...values.map((value) => inTransaction(7, { key: value })), abortOf(7, 0, 31)];
    await node.write(node.create(1, { segmentBytes: 20_000 }), batches);
    await node.restart('close');
    const log = node.log(1);
    const files = node.segmentFiles();

    // The first disk read is held, so the fetch has touched none of the later segments.
    let reads = 0;
    const release = holdBack(node.disk, (operation) => operation === 'read' && reads++ === 0);
    const reading = readOnce(log, 2, { maxBytes: 50_000, withAborted: true });
    const removing = remove(log);
    await node.clock.advance(500);
    release();
    const { bytes, aborted } = await node.run(reading);
    t.same(
      [...readRecords(bytes)].map(({ value }) => value.toString()),
      values.slice(2, 18),
    );
    t.match(aborted, [{ producerId: 7, firstOffset: 0, lastOffset: 30 }]);
    await node.run(removing);
    await node.clock.advance(500);
    t.same(
      node.segmentFiles().filter((path) => files.includes(path)),
      [],
    );
  });
}

t.test('pages that a slow socket holds survive the deletion of their topic and the reuse of the cache', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1);
  const { values, batches } = numbered(5, 6000);
  await node.write(log, batches);
  const read = await node.run(log.read({ offset: 0, end: 5, maxBytes: 50_000, atLeastOne: true }));
  log.drop();
  await node.write(node.create(2), numbered(200, 4000).batches);
  t.same(
    [...readRecords(Buffer.concat(read.buffers()))].map(({ value }) => value.toString()),
    values,
  );
  read.release();
});

t.test('eviction deletes no file until a state without it is durable', async (t) => {
  const node = await StorageNode.started();
  const log = node.create(1, { segmentBytes: 20_000 });
  await node.write(log, numbered(30, 3000).batches);
  await node.run(node.store.checkpoint());
  const files = node.segmentFiles();
  const release = holdBack(node.disk, (operation) => operation === 'commit');
  const evicting = evictBelow(log, 20);
  await node.clock.advance(500);
  t.same(node.segmentFiles(), files);
  release();
  await node.run(evicting);
  await node.clock.advance(100);
  t.same(node.segmentFiles(), files.slice(3));
});
