import assert from 'node:assert';
import * as fc from 'fast-check';
import t from 'tap';
import { parseBootstrap } from '#ipc/client/bootstrap.js';
import { Inbox } from '#ipc/client/inbox.js';

function frameOf(body) {
  const size = Buffer.alloc(4);
  size.writeUInt32BE(body.length);
  return Buffer.concat([size, body]);
}

t.test('frames come out whole however the stream is cut', async (t) => {
  const sizes = fc.array(fc.oneof(fc.nat(10), fc.nat(60_000)), { maxLength: 12 });
  const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 90_000 })));
  const property = fc.property(sizes, cuts, (sizes, cuts) => {
    const bodies = sizes.map((size, index) => Buffer.alloc(size, `${index} body `));
    const seen = [];
    const inbox = new Inbox((frame) => seen.push(Buffer.from(frame.view(frame.remaining))));
    const stream = Buffer.concat(bodies.map(frameOf));
    for (let at = 0, read = 0; at < stream.length; read++) {
      const count = stream.copy(inbox.space(), 0, at, Math.min(stream.length, at + (cuts[read] ?? stream.length)));
      assert(count > 0);
      inbox.received(count);
      at += count;
    }
    assert.deepStrictEqual(seen, bodies);
  });
  await t.resolves(fc.assert(property, { seed: 1 }));
});

t.test('a reply from a web server is refused before anything is allocated', async (t) => {
  const inbox = new Inbox(() => t.fail());
  t.throws(() => inbox.received(inbox.space().write('HTTP/1.1 400')), /claims \d+ bytes/);
});

t.test('bootstrap lists', async (t) => {
  t.strictSame(parseBootstrap('a:1, [::1]:2,PLAINTEXT://b:3,c'), [
    { host: 'a', port: 1 },
    { host: '::1', port: 2 },
    { host: 'b', port: 3 },
    { host: 'c', port: 9092 },
  ]);
  for (const bad of ['', 'a:b', 'a:70000', 'a:1,', 'a:1/x']) t.throws(() => parseBootstrap(bad), /write HOST:PORT/);
});
