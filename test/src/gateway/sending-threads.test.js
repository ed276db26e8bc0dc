// Long replies that a file thread writes.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import t from 'tap';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { MIB, manual, startGateway, until } from './harness.js';

const FETCH = { maxWaitMs: 0, minBytes: 0, topics: [] };
const fetched = (records) => ({
  responses: [{ topic: 't', partitions: [{ partitionIndex: 0, highWatermark: 0, records }] }],
});

/** Each of `writes` starts a write that the gateway has handed to a thread. */
async function stage(t, senderCount) {
  const writes = [];
  const { writev } = fs;
  const use = (replacement) => {
    fs.writev = replacement;
    syncBuiltinESMExports();
  };
  use((...parameters) => writes.push(() => writev(...parameters)));
  t.teardown(() => use(writev));
  const fetch = manual(Fetch);
  const { connect, hub } = await startGateway(t, [fetch.handler]);
  hub.senders.free = senderCount;
  const answer = async (client, records, release) => {
    client.send(Fetch, 11, FETCH);
    await until(() => fetch.calls.length > 0);
    fetch.calls.pop().context.reply(fetched(records), release);
  };
  return { writes, connect, hub, answer };
}

const recordsOf = async (client) => (await client.receive(Fetch, 11)).responses[0].partitions[0].records;

t.test('a reply arrives whole, whether or not the system takes all of it from the thread', async (t) => {
  const { writes, connect, hub, answer } = await stage(t, 1);
  const client = await connect();
  for (const bytes of [2 * MIB, 40 * MIB, 2 * MIB]) {
    const pieces = [randomBytes(1000), randomBytes(bytes), randomBytes(5000)];
    let releases = 0;
    await answer(client, pieces, () => releases++);
    await until(() => writes.length > 0);
    writes.pop()();
    t.ok(Buffer.concat(pieces).equals(await recordsOf(client)));
    await until(() => releases === 1 && hub.senders.free === 1);
  }
});

t.test('without a free thread, the gateway writes by itself', async (t) => {
  const { writes, connect, answer } = await stage(t, 1);
  const [first, second] = [await connect(), await connect()];
  await answer(first, Buffer.alloc(2 * MIB));
  await until(() => writes.length > 0);
  await answer(second, Buffer.alloc(2 * MIB));
  t.same([(await recordsOf(second)).length, writes.length], [2 * MIB, 1]);
  writes.pop()();
  t.equal((await recordsOf(first)).length, 2 * MIB);
});

for (const [cause, close] of Object.entries({
  'the client resets it': (client) => client.socket.resetAndDestroy(),
  'the gateway closes it': (client) => client.connection.close(),
})) {
  t.test(`a connection keeps its descriptor and its pages for the thread when ${cause}`, async (t) => {
    const { writes, connect, hub, answer } = await stage(t, 1);
    const client = await connect();
    const { socket } = client.connection;
    const destroys = t.capture(socket, 'destroy', socket.destroy);
    let releases = 0;
    await answer(client, Buffer.alloc(2 * MIB), () => releases++);
    await until(() => writes.length > 0);
    close(client);
    await until(() => destroys.calls.length > 0);
    t.same([socket.destroyed, releases], [false, 0]);
    writes.pop()();
    await until(() => socket.closed && hub.connections.size === 0);
    t.same([releases, hub.senders.free], [1, 1]);
  });
}
