import assert from 'node:assert';
import { once } from 'node:events';
import { setImmediate as turn } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import * as fc from 'fast-check';
import t from 'tap';
import { Handlers } from '#ipc/calls/handlers.js';
import { copyOf } from '#ipc/codec/bytes.js';
import { Writer } from '#ipc/codec/writer.js';
import { createRingPair, RingExchange } from '#ipc/ring/exchange.js';
import { createRing, RingMemory, Slot } from '#ipc/ring/layout.js';
import { RingReader } from '#ipc/ring/reader.js';
import { RingWriter } from '#ipc/ring/writer.js';
import { Echo } from './echo-worker.js';

// A sleeping ring does not keep the thread alive.
const keepAlive = setInterval(() => {}, 60_000);
t.teardown(() => clearInterval(keepAlive));

function content(length, salt) {
  return Buffer.alloc(length, `${salt}:abcdefg`);
}

function frameOf(bytes) {
  const frame = new Writer();
  frame.raw(bytes);
  return frame;
}

function collect(ring) {
  const frames = [];
  let reader;
  const ended = new Promise((close) => {
    reader = new RingReader(ring, { receive: (frame) => frames.push(copyOf(frame.view(frame.remaining))), close });
  });
  return { frames, ended, reader };
}

t.test('frames of any size arrive whole and in order, also where positions overflow', async () => {
  const steps = fc.array(fc.record({ length: fc.oneof(fc.nat(40), fc.nat(5000)), pause: fc.boolean() }), {
    size: 'medium',
  });
  const starts = fc.constantFrom(0, 2 ** 31 - 512, -512);
  const property = fc.property(fc.constantFrom(64, 256, 4096), starts, steps, async (capacity, start, steps) => {
    const ring = createRing(capacity);
    const writer = new RingWriter(ring);
    const { frames, ended, reader } = collect(ring);
    const { slots } = new RingMemory(ring);
    slots[Slot.published] = slots[Slot.consumed] = start;
    Object.assign(writer, { written: start, published: start, consumed: start });
    reader.consumed = start;
    for (const [index, { length, pause }] of steps.entries()) {
      const bytes = content(length, index);
      writer.send(frameOf(bytes));
      bytes.fill(0);
      if (pause) await turn();
    }
    writer.end();
    await ended;
    assert.deepStrictEqual(
      frames,
      steps.map(({ length }, index) => content(length, index)),
    );
    assert.strictEqual(writer.backlogBytes, 0);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

t.test('a frame that may wait goes with the next, or at last by itself', async (t) => {
  const ring = createRing(256);
  const writer = new RingWriter(ring);
  const { frames, reader } = collect(ring);
  const [first, second, third] = [1, 2, 3].map((index) => content(10, index));
  writer.send(frameOf(first), true);
  writer.send(frameOf(second));
  while (frames.length < 2) await turn();
  writer.send(frameOf(third), true);
  while (frames.length < 3) await turn();
  t.same(frames, [first, second, third]);
  reader.stop();
});

t.test('a full ring shows a backlog, and reports when it has drained', async (t) => {
  const ring = createRing(256);
  let drains = 0;
  const writer = new RingWriter(ring, () => drains++);
  for (let index = 0; index < 10; index++) writer.send(frameOf(content(60, index)));
  await turn();
  t.same([writer.backlogBytes, drains], [6 * 64, 0]);
  const { frames, reader } = collect(ring);
  while (frames.length < 10) await turn();
  t.same([writer.backlogBytes, drains], [0, 1]);
  reader.stop();
});

t.test('a turn publishes in runs of frames, reads a bounded slice, and an idle reader sleeps', async (t) => {
  const ring = createRing();
  const { slots } = new RingMemory(ring);
  const writer = new RingWriter(ring);
  const positions = new Set();
  for (let index = 0; index < 5000; index++) {
    writer.send(frameOf(content(4, index)));
    positions.add(slots[Slot.published]);
  }
  t.ok(positions.size > 1 && positions.size < 100);
  const { frames, reader } = collect(ring);
  await turn();
  t.ok(frames.length > 0 && frames.length < 5000);
  while (slots[Slot.readerAsleep] === 0) await turn();
  t.equal(frames.length, 5000);
  t.equal(Atomics.notify(slots, Slot.readerAsleep), 1, 'it waits on the ring');
  reader.stop();
});

t.test('two threads that flood each other through small rings lose nothing, and close cleanly', async (t) => {
  const [near, far] = createRingPair(4096);
  const worker = new Worker(new URL('./echo-worker.js', import.meta.url), { workerData: far });
  t.teardown(() => worker.terminate());
  await once(worker, 'message');
  const exchange = new RingExchange(near, new Handlers());
  const sent = Array.from({ length: 3000 }, (_, index) => content(index % 500 === 0 ? 100_000 : index % 300, index));
  const replies = await Promise.all(sent.map((bytes) => exchange.ask(Echo, bytes)));
  t.ok(replies.every((reply, index) => reply.equals(sent[index])));

  const unanswered = exchange.ask(Echo, sent[1]);
  exchange.close();
  await t.rejects(unanswered, /has stopped/);
  t.same(await once(worker, 'message'), [3001], 'the other side closes after the last frame');
});
