import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { crc32c } from '@node-rs/crc32';
import t from 'tap';
import { systemClock } from '#ipc/clock.js';
import { parseStoreUrl } from '#ipc/store-url.js';
import { Throttle } from '#storage/disk/throttle.js';
import { fill } from '#storage/objects/fill.js';
import { listAll } from '#storage/objects/object-store.js';
import { openObjectStore } from '#storage/objects/open.js';
import { azure, s3 } from '../../support/object-servers.js';
import { SimulatedBucket } from '../../support/object-store.js';
import { cutEvery } from '../../support/pieces.js';

/** Enough for a service's writes to move to their thread. */
const LARGE = randomBytes(5_000_000);

async function open(t, url, environment = {}) {
  Object.assign(process.env, environment);
  const store = await openObjectStore(parseStoreUrl(url), new Throttle(new SharedArrayBuffer(4), 2));
  t.teardown(() => store.close());
  return store;
}

/** `key` holds LARGE. A store with a thread has started it. */
async function fillsMemory(t, store, key) {
  const fillFrom = async (key, position, memory) => {
    const parts = cutEvery(1_000_000, memory).map((part) => cutEvery(16_384, part));
    const checksums = [];
    const fillBy = store.fillOnThread?.bind(store) ?? ((...all) => fill(store, ...all));
    return [await fillBy({ key, position, parts }, (checksum) => checksums.push(checksum)), checksums];
  };
  const memory = Buffer.from(new SharedArrayBuffer(2_500_009), 9);
  const checksumsOf = (bytes) => cutEvery(1_000_000, bytes).map((part) => crc32c(part));
  const wanted = LARGE.subarray(5, 5 + memory.length);
  t.same(await fillFrom(key, 5, memory), [true, checksumsOf(wanted)]);
  t.ok(memory.equals(wanted));
  t.same(
    await fillFrom(key, 3_500_000, memory),
    [true, checksumsOf(LARGE.subarray(3_500_000, 4_500_000))],
    'cut short',
  );
  t.same(await fillFrom('never/there', 0, memory), [false, []]);
  t.equal(store.fillOnThread?.({ key, position: 0, parts: [[Buffer.alloc(9)]] }) ?? null, null, 'private memory');
}

async function refusesDamage(t, store) {
  await t.rejects(store.put('damaged', LARGE, crc32c('other bytes')), { message: /checksum/i });
  t.equal(await store.get('damaged'), null);
  await t.resolves(store.put('intact', cutEvery(16_384, LARGE), crc32c(LARGE)));
  await store.remove('intact');
}

async function keepsTheContract(t, store) {
  const body = randomBytes(3_000_000);
  t.equal(await store.get('a/big'), null);
  t.equal(await store.get('a/big', { position: 0, bytes: 1 }), null);
  t.same(await listAll(store, ''), []);

  await store.put('a/big', body);
  t.ok(body.equals(await store.get('a/big')));
  for (const [position, bytes] of [
    [0, 1],
    [4097, 100_000],
    [2_999_990, 100],
    [3_000_001, 10],
  ]) {
    const range = await store.get('a/big', { position, bytes });
    t.ok(range.equals(body.subarray(position, position + bytes)), `${bytes} bytes at ${position}`);
  }

  const pieces = [];
  t.equal(
    await store.stream('a/big', { position: 5, bytes: 2_500_000 }, (piece) => pieces.push(Buffer.from(piece))),
    true,
  );
  t.ok(pieces.length > 1 && Buffer.concat(pieces).equals(body.subarray(5, 2_500_005)));

  t.equal(await store.putIfAbsent('a/-_Z', Buffer.from('first')), true);
  t.equal(await store.putIfAbsent('a/-_Z', Buffer.from('second')), false);
  t.equal(String(await store.get('a/-_Z')), 'first');
  await store.put('a/-_Z', Buffer.from('replaced'));
  await store.put('a/b/c/deep', Buffer.from('x'));
  await store.put('ab', Buffer.from('yz'));
  const listed = await listAll(store, 'a/');
  t.same(
    listed.filter(({ bytes }) => bytes !== null),
    [
      { name: '-_Z', bytes: 8 },
      { name: 'big', bytes: body.length },
    ],
  );
  t.same(
    listed.filter(({ bytes }) => bytes === null),
    [{ name: 'b', bytes: null }],
  );

  const shared = Buffer.from(new SharedArrayBuffer(LARGE.length + 20), 7, LARGE.length).fill(LARGE);
  for (const [key, large] of Object.entries({ shared, private: LARGE, small: LARGE.subarray(3, 9) })) {
    await store.put(key, large, crc32c(large));
    t.ok(large.equals(await store.get(key)), key);
  }

  await store.put('pieces', cutEvery(3001, shared));
  t.ok(LARGE.equals(await store.get('pieces')));
  await fillsMemory(t, store, 'pieces');

  await store.remove('never/there');
  for (const key of ['pieces', 'shared', 'private', 'small', 'a/big', 'a/-_Z', 'a/b/c/deep']) await store.remove(key);
  t.same(await listAll(store, ''), [{ name: 'ab', bytes: 2 }]);
}

/** A server on loopback that answers each request with `respond`. */
async function mockServer(t, respond) {
  const server = createServer(respond).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return { server, endpoint: `http://127.0.0.1:${server.address().port}/millrace` };
}

t.test('the simulated store', (t) => keepsTheContract(t, new SimulatedBucket(systemClock, Math.random).connect()));

t.test('a directory', async (t) => {
  const root = join(t.testdir({ file: '' }), 'new folder', 'store');
  const store = await open(t, pathToFileURL(root).href);
  await keepsTheContract(t, store);
  await refusesDamage(t, store);

  renameSync(root, `${root}-away`);
  for (const request of [
    () => store.get('ab'),
    () => listAll(store, ''),
    () => store.put('c', Buffer.from('c')),
    () => store.remove('ab'),
  ]) {
    await t.rejects(request, { fault: 'unavailable' }, 'a directory that has vanished is down, not empty');
  }
  await t.rejects(open(t, pathToFileURL(join(t.testdirName, 'file')).href), { fault: 'noBucket' });
});

const PAGES = {
  s3: (name, next) =>
    `<ListBucketResult><Contents><Key>${name}</Key><Size>1</Size></Contents>` +
    `${next && `<IsTruncated>true</IsTruncated><NextContinuationToken>${next}</NextContinuationToken>`}</ListBucketResult>`,
  azblob: (name, next) =>
    `<EnumerationResults><Blobs><Blob><Name>${name}</Name><Properties><Content-Length>1</Content-Length></Properties>` +
    `</Blob></Blobs><NextMarker>${next}</NextMarker></EnumerationResults>`,
};

for (const service of [s3, azure]) {
  t.test(service.name, { skip: service.skip }, async (t) => {
    const url = `${service.scheme}://${await service.createBucket()}`;
    const neighbour = await open(t, `${url}/some/prefix2`, service.environment());
    await neighbour.put('other', Buffer.from('not ours'));
    await keepsTheContract(t, await open(t, `${url}/some/prefix`));
    await refusesDamage(t, neighbour);

    const missing = await open(t, `${service.scheme}://not-there/prefix`);
    await t.rejects(missing.get('key'), { fault: 'noBucket', message: /"not-there" does not exist/ });
    await t.rejects(listAll(missing, ''), { fault: 'noBucket' });
    const stranger = await open(t, url, service.environment({ secret: 'd3Jvbmc=' }));
    await t.rejects(stranger.get('key'), { fault: 'denied', message: /denied.*Check A/ });
    await t.rejects(stranger.put('key', LARGE), { name: 'StoreError', fault: 'denied' });
    await t.rejects(stranger.remove('key'), { name: 'StoreError', fault: 'denied' });

    await t.test('a byte that changes on the way fails the upload', async (t) => {
      const { endpoint } = await mockServer(t, async (request, response) => {
        const body = await buffer(request);
        body[0] ^= 1;
        const { method, headers } = request;
        const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
        httpRequest(new URL(request.url, service.endpoint), { method, headers }, relay).end(body);
      });
      const relayed = service.endpoint.replace(new URL(service.endpoint).origin, new URL(endpoint).origin);
      const store = await open(t, url, service.environment({ endpoint: relayed }));
      await t.rejects(store.put('changed', Buffer.from('abc')), { message: /checksum|md5/i });
      await t.rejects(store.putIfAbsent('changed', Buffer.from('abc')), { message: /checksum|md5/i });
    });

    await t.test('a listing follows its pages, through a busy answer', async (t) => {
      let busy = true;
      const { endpoint } = await mockServer(t, (request, response) => {
        const second = request.url.includes('=more');
        if (second && busy) response.statusCode = 503;
        if (second) busy = false;
        response.setHeader('content-type', 'application/xml');
        response.end(second ? PAGES[service.scheme]('b', '') : PAGES[service.scheme]('a', 'more'));
      });
      const store = await open(t, url, service.environment({ endpoint }));
      t.same(await listAll(store, ''), [
        { name: 'a', bytes: 1 },
        { name: 'b', bytes: 1 },
      ]);
    });

    await t.test('an upload in pieces is sent whole again after a busy answer', async (t) => {
      const received = [];
      const { endpoint } = await mockServer(t, async (request, response) => {
        received.push(LARGE.equals(await buffer(request)));
        response.writeHead(received.length === 1 ? 503 : 201).end();
      });
      await (await open(t, url, service.environment({ endpoint }))).put('key', cutEvery(16_384, LARGE));
      t.same(received, [true, true]);
    });

    await t.test('an upload that is answered before it has been sent lets go of its connection', async (t) => {
      const closings = [];
      const { server, endpoint } = await mockServer(t, ({ socket }, response) => {
        closings.push(new Promise((resolve) => socket.on('close', resolve)));
        response.writeHead(closings.length === 1 ? 503 : 403, { 'content-length': 0 }).end();
      });
      server.keepAliveTimeout = 0;
      const store = await open(t, url, service.environment({ endpoint }));
      await t.rejects(store.put('key', Array(40).fill(LARGE)), { fault: 'denied' });
      t.equal((await Promise.all(closings)).length, 2);
    });

    await t.test('closing abandons a download that hangs halfway', async (t) => {
      const { server, endpoint } = await mockServer(t, (_, response) => {
        response.writeHead(200, { 'content-length': 10, etag: '"1"' }).write('half', () => server.emit('stalled'));
      });
      const store = await open(t, url, service.environment({ endpoint }));
      const hanging = store.get('key');
      await once(server, 'stalled');
      setImmediate(() => setImmediate(() => store.close()));
      await t.rejects(hanging, { fault: 'unavailable' });
    });
  });
}

t.test('large uploads to S3 share a connection, and closing abandons one that hangs', async (t) => {
  const sockets = new Set();
  const { server, endpoint } = await mockServer(t, (request, response) => {
    sockets.add(request.socket);
    t.equal(request.headers.expect, undefined);
    if (request.url.includes('hanging')) server.emit('stalled');
    else request.resume().on('end', () => response.end());
  });
  const store = await open(t, 's3://bucket', s3.environment({ endpoint }));
  for (const key of ['a', 'b', 'c']) await store.put(key, LARGE);
  t.ok(sockets.size < 3);

  const hanging = store.put('hanging', LARGE);
  await once(server, 'stalled');
  store.close();
  await t.rejects(hanging, { fault: 'unavailable' });
  await t.rejects(store.put('late', LARGE), { fault: 'unavailable' });
});

t.test("Azure lists no folder's own marker, and a refusal without a body is named by its status", async (t) => {
  const { endpoint } = await mockServer(t, ({ url }, response) => {
    const status = Number(/\/status(\d+)/.exec(url)?.[1] ?? 200);
    response.writeHead(status, { 'content-type': 'application/xml' });
    response.end(status === 200 ? PAGES.azblob('folder/', '') : '');
  });
  const store = await open(t, 'azblob://container', azure.environment({ endpoint }));
  t.same(await listAll(store, 'folder/'), []);
  await t.rejects(store.get('status502'), { fault: 'unavailable', message: /\(HTTP 502\)/ });
  await t.rejects(store.get('status403'), { fault: 'denied', message: /\(HTTP 403\)/ });
});

t.test('a wrong URL is refused without being repeated', async (t) => {
  t.match(parseStoreUrl('s3://bucket//a b/c/'), { bucket: 'bucket', prefix: 'a b/c/' });
  for (const url of [
    '/tmp/secret',
    's3://',
    's3:secret',
    'gs://secret',
    's3://user:secret@bucket',
    'file://secret/x',
    'azblob://c?sig=secret',
    'azblob://c/secret\\x',
    's3://b/../secret',
  ]) {
    t.throws(() => parseStoreUrl(url), { name: 'OperatorError', message: /^(?!.*secret).*--tiered-storage/ }, url);
  }
});
