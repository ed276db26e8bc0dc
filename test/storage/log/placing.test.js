// Large batches that go straight to their segments.
import t from 'tap';
import { Throttle } from '#storage/disk/throttle.js';
import { Inspector } from '#storage/inspect/inspector.js';
import { TINY_SIZES } from '#storage/sizes.js';
import {
  batchOf,
  copyLog,
  DIRECTORY_ID,
  flushed,
  holdBack,
  padded,
  StorageNode,
  valuesOf,
} from '../../support/store.js';

const large = (label) => padded(`<${label}>`, 10_000);
const FIRST = large('first');

/** A log whose open segment a state lists, which is what placing waits for. */
async function listedLog(sizes = {}) {
  const node = await StorageNode.started({ sizes: { slabCount: 12, checkpointBytes: 2 ** 24, ...sizes } });
  const log = node.create(1);
  await node.write(log, [batchOf(FIRST)]);
  await node.run(log.checkpoint());
  return { node, log, path: log.segments[0].file.path };
}

function filesWith({ disk }, text) {
  return disk.paths().filter((path) => disk.peek(path).includes(text));
}

const verify = (node) => new Inspector({ ...node, logger: console }, DIRECTORY_ID).verify({});

async function commitAll(node) {
  await node.write(node.log(1), []);
  return node.run(valuesOf(node.log(1)));
}

t.test('the middle of a large batch is written once, and small batches around it keep their places', async (t) => {
  const { node, log, path } = await listedLog();
  const marked = padded('', 5000) + padded('middle', 5000);
  const values = ['small', marked, large(2), 'between', padded('medium', 6000), large(3), 'last'];
  await node.write(
    log,
    values.map((value) => batchOf(value)),
  );
  t.same(filesWith(node, 'middle'), [path]);
  t.same(await node.run(valuesOf(log)), [FIRST, ...values]);
  await node.restart();
  t.same(await commitAll(node), [FIRST, ...values]);
});

t.test('under a light load, the journal takes large batches too', async (t) => {
  const placing = { ...TINY_SIZES.placing, backlogBytes: 15_000 };
  const { node, log } = await listedLog({ placing });
  for (let count = 0; count < 400; count++) await node.write(log, [batchOf(large(count))]);
  t.equal(node.store.statistics().placedBytes, 0);
  await node.write(log, Array(5).fill(batchOf(FIRST)));
  t.ok(node.store.statistics().placedBytes > 0);
});

t.test('batches are placed while the disk is slow, and no longer', async (t) => {
  const { node, log } = await listedLog({
    placing: { ...TINY_SIZES.placing, backlogBytes: 9000, slowBytesPerMs: 1000 },
  });
  const placesAny = async () => {
    const before = node.store.statistics().placedBytes;
    for (let count = 0; count < 200; count++) await node.write(log, Array(3).fill(batchOf(FIRST)));
    return node.store.statistics().placedBytes > before;
  };
  t.notOk(await placesAny());
  node.disk.extraLatencyMs = 50;
  t.ok(await placesAny());
  node.disk.extraLatencyMs = 0;
  await node.clock.advance(60_000);
  t.notOk(await placesAny());
});

t.test('nothing is durable, not even a later small batch, before the placed blocks are', async (t) => {
  const { node, log } = await listedLog();
  const release = holdBack(node.disk, (operation) => operation === 'place');
  for (const value of [large(1), 'small']) log.appendBatch(batchOf(value), 1);
  await node.clock.advance(5000);
  t.ok(log.durable === 1 && node.store.stalledMs > 4000);
  release();
  await node.run(flushed(log));
  t.equal(log.durable, 3);
});

t.test('blocks that arrive late for a truncated batch spoil neither its neighbour nor its successor', async (t) => {
  const { node, log } = await listedLog();
  const release = holdBack(node.disk, (operation) => operation === 'place');
  log.appendBatch(batchOf('kept'), 1);
  log.appendBatch(batchOf(large('lost')), 1);
  log.truncate(2);
  log.appendBatch(batchOf(large('new')), 2);
  log.commit(3);
  await node.clock.advance(100);
  release();
  await node.run(log.persistCommit());
  t.equal(log.segments.length, 2);
  for (const how of ['powerLoss', 'close']) {
    await node.restart(how);
    t.same([node.log(1).damage, await commitAll(node)], [null, [FIRST, 'kept', large('new')]]);
  }
});

t.test('a segment that is sealed before its placed batches commit passes them on to the next', async (t) => {
  for (const isRestartFirst of [true, false]) {
    const { node, log } = await listedLog();
    for (const label of [1, 2]) log.appendBatch(batchOf(large(label)), 1);
    await node.run(flushed(log));
    log.history.roll();
    await node.clock.advance(100);
    if (isRestartFirst) await node.restart();
    t.same(await commitAll(node), [FIRST, large(1), large(2)]);
    await node.restart();
    t.same(await commitAll(node), [FIRST, large(1), large(2)]);
  }
});

t.test('a failed write of placed blocks stops the node, and a full disk makes it wait', async (t) => {
  for (const [code, failures, durable] of [
    ['EIO', ['EIO'], 1],
    ['ENOSPC', [], 2],
  ]) {
    const { node, log } = await listedLog();
    let attempts = 0;
    node.disk.intercept = (operation) => (operation === 'place' && attempts++ === 0 ? code : undefined);
    log.appendBatch(batchOf(large(1)), 1);
    await node.clock.advance(500);
    t.same([node.failures.map((error) => error.code), log.durable], [failures, durable]);
  }
});

async function withDamagedMiddle(isCommitted) {
  const { node, log, path } = await listedLog();
  const intact = node.create(2);
  const batches = [FIRST, large('damaged'), 'after'].map((value) => batchOf(value));
  await node.write(intact, batches);
  for (const batch of batches.slice(1)) log.appendBatch(batch, 1);
  await (isCommitted ? node.write(log, []) : node.run(flushed(log)));
  node.disk = node.disk.crash();
  node.disk.corrupt(path, node.disk.peek(path).indexOf('<damaged>') + 5000);
  return { node, path };
}

t.test('damage to placed blocks is named, and takes only its own log offline until a copy repairs it', async (t) => {
  const { node, path } = await withDamagedMiddle(true);
  const message = new RegExp(`/data/${path} is damaged at byte \\d+, offset 1: `);
  t.match((await node.run(verify(node))).damage, [message]);
  await node.restart();
  t.match([node.log(1).damage, node.log(1).end, node.log(2).damage], [message, 3, null]);
  await node.restart('close');
  await t.rejects(node.run(valuesOf(node.log(1))), { name: 'DamageError' });
  await node.run(copyLog(node.log(2), node.log(1)));
  t.same([node.log(1).damage, await commitAll(node)], [null, [FIRST, large('damaged'), 'after']]);
});

t.test('damage to a batch that is not known to be committed stops the start, unless it was truncated', async (t) => {
  const { node, path } = await withDamagedMiddle(false);
  await t.rejects(node.restart(), { name: 'OperatorError', message: new RegExp(`${path} is damaged at byte`) });

  const other = await listedLog();
  other.log.appendBatch(batchOf(large('damaged')), 1);
  other.log.truncate(1);
  await other.node.run(flushed(other.log));
  other.node.disk.corrupt(other.path, other.node.disk.peek(other.path).indexOf('<damaged>') + 5000);
  t.same((await other.node.run(verify(other.node))).damage, []);
  await other.node.restart();
  t.same([other.node.log(1).damage, await commitAll(other.node)], [null, [FIRST]]);
});

t.test('a read error at the start stops it, and the batch is there once the error has passed', async (t) => {
  const { node, log, path } = await listedLog();
  log.appendBatch(batchOf(large(1)), 1);
  await node.run(flushed(log));
  node.disk = node.disk.crash();
  node.disk.intercept = (operation, each) => (operation === 'read' && each === path ? 'EIO' : undefined);
  const message = /\.log cannot be read \(EIO\)\. Fix that and start again/;
  t.match(await node.run(verify(node)), { logs: 1, damage: [message] }, 'the inspector reads on');
  await t.rejects(node.run(node.open()), { name: 'OperatorError', message });
  await node.restart();
  t.same(await commitAll(node), [FIRST, large(1)]);
});

t.test('placed writes and other I/O take turns, so that neither starves', async (t) => {
  const throttle = new Throttle(new SharedArrayBuffer(4), 1);
  const order = [];
  const run = (name) => throttle.run(async () => order.push(name), name.startsWith('placed'));
  await Promise.all(['first', 'a', 'b', 'c', 'placed 1', 'placed 2', 'placed 3', 'placed 4'].map(run));
  t.same(order, ['first', 'placed 1', 'a', 'placed 2', 'b', 'placed 3', 'c', 'placed 4']);
});
