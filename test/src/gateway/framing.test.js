import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import t from 'tap';
import { ApiVersions } from '#ipc/kafka/apis/api-versions.js';
import { Metadata } from '#ipc/kafka/apis/metadata.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { MAX_ELEMENTS, WINDOW_BYTES } from '#src/gateway/limits.js';
import { directHandler, handler } from '#src/kafka/handler.js';
import { seededRandom } from '../../support/random.js';
import { requestFrame, sized } from '../../support/raw-client.js';
import { MIB, startGateway, until } from './harness.js';

/** Answers with the checksum of the records, in place of an offset. */
const checksum = directHandler(
  Produce,
  ({ topicData }, context) => {
    const baseOffset = crc32(topicData[0].partitionData[0].records);
    context.reply({ responses: [{ name: 't', partitionResponses: [{ index: 0, baseOffset }] }] });
  },
  { overlaps: true },
);
const metadata = handler(Metadata, ({ topics }) => {
  if (topics?.[0]?.name === 'bug') throw new TypeError('a planted bug');
  return {};
});
const produceOf = (records) => ({ topicData: [{ name: 't', partitionData: [{ index: 0, records }] }] });
const SOFTWARE = { clientSoftwareName: 'test', clientSoftwareVersion: '1.0' };

t.test('requests of any size arrive intact and in order, however the stream is cut', async (t) => {
  const { connect, hub } = await startGateway(t, [checksum], { incomingBytes: MIB });
  const stream = async (seed) => {
    const random = seededRandom(seed);
    const nearWindow = () => WINDOW_BYTES - random.below(100);
    const sizes = [() => random.below(300), () => random.below(9000), nearWindow, () => random.below(700_000)];
    const payloads = Array.from({ length: 60 }, (_, at) =>
      Buffer.alloc(random.pick(sizes)(), `${seed}:${at}:${random()}`),
    );
    const bytes = Buffer.concat(payloads.map((records) => requestFrame(Produce, 7, produceOf(records))));
    const client = await connect();
    for (let at = 0; at < bytes.length; await nextTurn()) {
      const length = 1 + random.below(random.pick([4, 200, 20_000, 300_000]));
      client.socket.write(bytes.subarray(at, at + length));
      at += length;
    }
    const answers = [];
    for (const _ of payloads)
      answers.push((await client.receive(Produce, 7)).responses[0].partitionResponses[0].baseOffset);
    t.same(
      answers,
      payloads.map((records) => crc32(records)),
      `seed ${seed}`,
    );
  };
  await Promise.all([1, 2, 3, 4, 5, 6].map(stream));
  t.same(
    Object.values(hub.budgets).map((budget) => budget.heldBytes),
    [0, 0, 0, 0],
    'every reservation is given back',
  );
});

t.test('a request larger than the whole budget works', async (t) => {
  const { connect } = await startGateway(t, [checksum], { incomingBytes: MIB });
  const records = Buffer.alloc(9 * MIB, 'large');
  const { responses } = await (await connect()).call(Produce, 9, produceOf(records));
  t.equal(responses[0].partitionResponses[0].baseOffset, crc32(records));
});

t.test('ApiVersions of an unknown version gets error 35 in the first layout, and the socket stays open', async (t) => {
  const client = await (await startGateway(t, [checksum, metadata])).connect();
  const future = requestFrame(ApiVersions, 3, SOFTWARE);
  future.writeInt16BE(99, 6);
  client.socket.write(future);
  t.match(await client.receive(ApiVersions, 0), {
    errorCode: 35,
    apiKeys: [{ apiKey: 18, minVersion: 0, maxVersion: 4 }],
  });
  const { errorCode, apiKeys } = await client.call(ApiVersions, 3, SOFTWARE);
  t.same([errorCode, apiKeys.map(({ apiKey }) => apiKey)], [0, [0, 3, 18]], 'exactly what is served');
  t.equal((await client.call(ApiVersions, 3, { ...SOFTWARE, clientSoftwareName: 'a b' })).errorCode, 42);
});

t.test('ApiVersions announces features, but a lowest level of 0 only to clients that can take it', async (t) => {
  const features = [{ name: 'transaction.version', supported: [0, 2], level: () => 2 }];
  const client = await (await startGateway(t, [], { features })).connect();
  const [old, recent] = [await client.call(ApiVersions, 3, SOFTWARE), await client.call(ApiVersions, 4, SOFTWARE)];
  t.same(old.supportedFeatures, []);
  t.same(recent.supportedFeatures, [{ name: 'transaction.version', minVersion: 0, maxVersion: 2 }]);
  t.same(recent.finalizedFeatures, [{ name: 'transaction.version', minVersionLevel: 2, maxVersionLevel: 2 }]);
});

t.test('a bad request closes its own connection only, after the earlier replies, and the log says why', async (t) => {
  const { connect, hub, logs } = await startGateway(t, [checksum, metadata]);
  const good = requestFrame(Metadata, 4, { topics: [] });
  const withInt16 = (value, at) =>
    Buffer.concat([good.subarray(0, at), Buffer.of(value >> 8, value), good.subarray(at + 2)]);
  const named = (version, names) => requestFrame(Metadata, version, { topics: names.map((name) => ({ name })) });
  const notUtf8 = named(9, ['x'.repeat(20_000)]).map((byte) => (byte === 0x78 ? 0xff : byte));
  const cases = [
    [sized(Buffer.alloc(0), -5), /size of -5/],
    [sized(Buffer.alloc(0)), /size of 0/],
    [sized(Buffer.alloc(0), 100 * MIB + 1), /exceed socket.request.max.bytes/],
    [Buffer.from('GET / HTTP/1.1\r\n\r\n'), /exceed/],
    [Buffer.of(0x16, 3, 1, 2, 0), /does not use TLS/],
    [withInt16(9999, 4), /no API has the key 9999/],
    [withInt16(-1, 4), /no API has the key -1/],
    [withInt16(99, 6), /Metadata has versions 0 to \d+, not 99/],
    [sized(good.subarray(4, -2)), /bytes are needed/],
    [withInt16(0x7fff, good.length - 5), /cannot fit/],
    [named(4, new Array(MAX_ELEMENTS + 1).fill('')), /more array elements/],
    [named(9, ['x'.repeat(40_000)]), /string is longer/],
    [notUtf8, /string is longer/],
    [named(4, ['bug']), /Metadata request failed/],
  ];
  const bystander = await connect();
  for (const [bytes, reason] of cases) {
    const client = await connect();
    client.socket.write(Buffer.concat([good, bytes]));
    t.ok(await client.receive(Metadata, 4), 'the earlier request is answered');
    t.equal(await client.frame(), null);
    t.match(logs.at(-1).msg, reason);
  }
  t.ok(await bystander.call(Metadata, 4, { topics: [] }));
  await until(() => hub.connections.size === 1);
  t.same(
    Object.values(hub.budgets).map((budget) => budget.heldBytes),
    [0, 0, 0, 0],
  );
});

t.test('the limits on connections refuse at once, and free up again', async (t) => {
  for (const name of ['max.connections', 'max.connections.per.ip']) {
    const { connect, logs } = await startGateway(t, [metadata], { set: { [name]: '2' } });
    const [first, , third] = [await connect(), await connect(), await connect()];
    t.equal(third.isClosed, true);
    t.match(logs.at(-1).msg, `${name} is reached`);
    const freed = new Promise((resolve) => first.connection.socket.on('close', resolve));
    first.close();
    await freed;
    t.ok(await (await connect()).call(Metadata, 4, { topics: [] }));
  }
});
