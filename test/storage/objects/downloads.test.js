import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { createAgents } from '#storage/objects/agents.js';
import { drain } from '#storage/objects/drain.js';
import { createAuthority } from '../../support/certificates.js';

const { pem } = createAuthority(t.testdir()).node();
const bodies = [10, 3_000_000, 1000, 2_000_000].map((bytes) => randomBytes(bytes));

for (const [name, protocol] of Object.entries({ http, https })) {
  t.test(`${name} answers that wait to be read are not overwritten by those of other sockets`, async (t) => {
    const server = protocol.createServer(pem, ({ url }, response) => response.end(bodies[url.slice(1)]));
    let connections = 0;
    server.on('connection', () => connections++).listen(0, '127.0.0.1');
    await once(server, 'listening');
    t.teardown(() => server.close().closeAllConnections());
    const options = {
      host: '127.0.0.1',
      port: server.address().port,
      ca: pem.ca,
      agent: createAgents()[`${name}Agent`],
    };
    const ask = async (index) => (await once(protocol.get({ ...options, path: `/${index}` }), 'response'))[0];

    for (const round of ['new', 'reused']) {
      const responses = await Promise.all([...bodies.keys()].map(ask));
      for (const [index, response] of responses.entries()) {
        t.ok(bodies[index].equals(await buffer(response)), `${bodies[index].length} bytes on a ${round} connection`);
      }
    }
    t.ok(connections < 2 * bodies.length);
  });
}

t.test('a drained piece is freed, unless it shares its memory', async (t) => {
  const whole = Buffer.alloc(100, 'a');
  const slice = Buffer.alloc(100, 'b').subarray(50);
  let text = '';
  await drain(Readable.from([whole, slice]), (piece) => {
    text += piece;
  });
  t.equal(text, 'a'.repeat(100) + 'b'.repeat(50));
  t.same([whole.length, slice.length], [0, 50]);
});
