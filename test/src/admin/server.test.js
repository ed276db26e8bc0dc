import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import t from 'tap';
import { routes } from '#src/admin/routes.js';
import { startAdminServer } from '#src/admin/server.js';

let ready = false;
const writeTopic = {
  method: 'POST',
  path: '/topics/:topic',
  needs: (http) => ({ operation: 'write', resourceType: 'topic', name: http.req.param('topic') }),
  handle: (http, { body }) => http.text(`took ${body.length}`),
};
const frontPage = { method: 'GET', path: '/front', needs: 'login', handle: (http) => http.text('front') };
const options = {
  host: '127.0.0.1',
  port: 0,
  hostNames: ['Broker-1.test'],
  logger: pino({ level: 'silent' }),
  services: { isReady: () => ready },
  authenticate: ({ headers }) => (headers.authorization ? { allows: (_, __, name) => name === 'mine' } : null),
  takesPassword: ({ headers }) => headers['x-overheard'] === undefined,
  routes: [...routes, writeTopic, frontPage],
};
const server = await startAdminServer(options);
t.teardown(() => server.close());

async function send(path, headers = {}, body = undefined) {
  const method = body === undefined ? 'GET' : 'POST';
  const outgoing = request({ host: '127.0.0.1', port: server.port, method, path, headers, agent: false });
  const [response] = await once(outgoing.end(body), 'response');
  return { status: response.statusCode, body: await text(response) };
}

t.test('/ready follows the node, and is the only route that needs no login', async (t) => {
  t.match(await send('/ready'), { status: 503 });
  ready = true;
  t.same(await send('/ready'), { status: 200, body: 'ready\n' });
  t.same(
    routes.filter((route) => route.needs === 'open').map((route) => route.path),
    ['/ready'],
  );
});

t.test('a route runs only for a caller with the permission that it names', async (t) => {
  const user = { authorization: 'someone' };
  t.match(await send('/front'), { status: 401 });
  t.match(await send('/front', user), { status: 200 });
  t.match(await send('/topics/mine', {}, 'abc'), { status: 401 });
  t.match(await send('/topics/theirs', user, 'abc'), { status: 403 });
  t.same(await send('/topics/mine', user, 'abc'), { status: 200, body: 'took 3' });
  t.match(await send('/topics/mine', { ...user, 'content-length': 2 ** 30 }, ''), { status: 413 });
});

t.test('a body of unstated length is taken, up to the limit', async (t) => {
  const chunked = { authorization: 'someone', 'transfer-encoding': 'chunked' };
  t.same(await send('/topics/mine', chunked, 'abc'), { status: 200, body: 'took 3' });
  t.match(await send('/topics/mine', chunked, 'x'.repeat(8 * 2 ** 20 + 1)), { status: 413 });
});

t.test('a browser is not asked for a password that it would send in the clear', async (t) => {
  const challenge = async (headers) => {
    const response = await fetch(`http://127.0.0.1:${server.port}/front`, { headers });
    return [response.status, response.headers.has('www-authenticate')];
  };
  t.same(await challenge({}), [401, true]);
  t.same(await challenge({ 'x-overheard': 'yes' }), [401, false]);
});

t.test('foreign Host headers are refused', async (t) => {
  for (const host of ['localhost:1', 'broker-1.test', '[::1]:9644', '127.0.0.2']) {
    t.match(await send('/ready', { host }), { status: 200 }, host);
  }
  for (const host of ['other.test', 'localhost.other.test', '127.0.0.1.other.test:9644', '1.2.3.4.5']) {
    t.match(await send('/ready', { host }), { status: 403 }, host);
  }
});

t.test('cross-site requests are refused', async (t) => {
  const own = `http://127.0.0.1:${server.port}`;
  t.match(await send('/ready', { origin: own, 'sec-fetch-site': 'same-origin' }), { status: 200 });
  for (const origin of ['http://other.test', 'http://127.0.0.1:1', 'null']) {
    t.match(await send('/ready', { origin }), { status: 403 }, origin);
  }
  for (const site of ['cross-site', 'same-site']) {
    t.match(await send('/ready', { 'sec-fetch-site': site, 'sec-fetch-dest': 'document' }), { status: 403 }, site);
  }
});

t.test('a taken port is named with its flag', async (t) => {
  await t.rejects(startAdminServer({ ...options, port: server.port }), {
    name: 'OperatorError',
    message: /already in use.*--admin-port/,
  });
});
