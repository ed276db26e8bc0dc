import t from 'tap';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { Metadata } from '#ipc/kafka/apis/metadata.js';
import { OffsetCommit } from '#ipc/kafka/apis/offset-commit.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import * as limits from '#src/gateway/limits.js';
import { handler } from '#src/kafka/handler.js';
import { requestFrame } from '../../support/raw-client.js';
import { MIB, manual, startGateway, until } from './harness.js';

const metadata = handler(Metadata, () => ({}));
const writes = () => manual(Produce, { overlaps: true }, () => null);
const produceOf = (bytes) => ({
  topicData: [{ name: 't', partitionData: [{ index: 0, records: Buffer.alloc(bytes) }] }],
});
const FETCH = { maxWaitMs: 0, minBytes: 0, topics: [] };
const fetched = (records) => ({
  responses: [{ topic: 't', partitions: [{ partitionIndex: 0, highWatermark: 0, records }] }],
});

t.test('writes overlap, other requests wait for them, and replies keep their order in one write', async (t) => {
  const [produce, other] = [writes(), manual(Metadata)];
  const client = await (await startGateway(t, [produce.handler, other.handler])).connect();
  for (let count = 0; count < 3; count++) client.send(Produce, 7, produceOf(10));
  client.send(Metadata, 4, {});
  client.send(Produce, 7, produceOf(10));
  await until(() => produce.calls.length === 3 && client.connection.inbox.length > 60);
  t.equal(other.calls.length, 0);

  for (const { context } of produce.calls.toReversed()) context.reply({});
  for (const id of [1, 2, 3]) t.equal((await client.receive(Produce, 7)).correlationId, id);
  t.equal(client.connection.outbox.writes, 1);
  t.same([other.calls.length, produce.calls.length], [1, 3], 'the last write waits in turn');
  other.calls[0].context.reply({});
  await until(() => produce.calls.length === 4);
});

t.test('a write without acknowledgement gets no reply, and one that fails closes the socket', async (t) => {
  const produce = writes();
  const client = await (await startGateway(t, [produce.handler, metadata])).connect();
  client.send(Produce, 7, produceOf(10));
  const id = client.send(Metadata, 4, {});
  for (let count = 0; count < 3; count++) client.send(Produce, 7, produceOf(10));
  await until(() => produce.calls.length === 1);
  produce.calls[0].context.skipReply();
  t.equal((await client.receive(Metadata, 4)).correlationId, id);

  await until(() => produce.calls.length === 4);
  produce.calls[3].context.reply({});
  produce.calls[2].context.disconnect('its write failed');
  produce.calls[1].context.reply({});
  t.equal((await client.receive(Produce, 7)).correlationId, id + 1);
  t.equal(await client.frame(), null, 'nothing after the failure is answered');
});

t.test('writes that were sent before the client left still run', async (t) => {
  const produce = writes();
  const { connect, hub } = await startGateway(t, [produce.handler], { incomingBytes: 4 * limits.MIN_CHARGE_BYTES });
  const client = await connect();
  for (let count = 0; count < 5; count++) client.send(Produce, 7, produceOf(10));
  client.socket.end();
  await until(() => client.connection.hasEnded);
  for (let count = 1; count <= 5; count++) {
    await until(() => produce.calls.length === count);
    produce.calls.at(-1).context.skipReply();
  }
  await client.closed;
  t.equal(hub.connections.size, 0);
});

t.test('a producer faster than the disk is held to the budget, and holds up no other kind of request', async (t) => {
  const produce = writes();
  const { connect, hub } = await startGateway(t, [produce.handler, metadata], { incomingBytes: 2 * MIB });
  const [fast, other] = [await connect(), await connect()];
  for (let count = 0; count < 40; count++) fast.send(Produce, 7, produceOf(300_000));
  await until(() => fast.connection.claim !== null);
  t.ok(await other.call(Metadata, 4, {}));
  t.equal(produce.calls.length, 3);
  t.ok(fast.connection.inbox.length <= 2 * limits.WINDOW_BYTES, 'the waiting request stays in the socket');

  other.send(Produce, 7, produceOf(10));
  await until(() => produce.calls.length === 4);
  for (let answered = 0; answered < 41; answered++) {
    await until(() => produce.calls.length > answered);
    t.ok(hub.budgets.largeWrites.heldBytes <= MIB);
    produce.calls[answered].context.reply({});
  }
});

t.test('stalled producers do not hold up a commit, and the heartbeats behind it', async (t) => {
  const [produce, commit] = [writes(), manual(OffsetCommit, { overlaps: true }, () => null)];
  const incomingBytes = 32 * limits.MIN_CHARGE_BYTES;
  const { connect } = await startGateway(t, [produce.handler, commit.handler], { incomingBytes });
  const [producer, consumer] = [await connect(), await connect()];
  for (let count = 0; count < 20; count++) producer.send(Produce, 7, produceOf(10));
  await until(() => producer.connection.claim !== null);
  for (let count = 0; count < 20; count++) consumer.send(OffsetCommit, 7, { groupId: 'g', topics: [] });
  await until(() => consumer.connection.claim !== null);
  t.same([produce.calls.length, commit.calls.length], [8, 2]);
});

t.test('a full ring holds writes back until one is answered', async (t) => {
  const produce = writes();
  const { connect, ring } = await startGateway(t, [produce.handler]);
  const client = await connect();
  ring.backlogBytes = 1;
  for (let count = 0; count < 4; count++) client.send(Produce, 7, produceOf(10));
  await until(() => client.connection.claim !== null);
  t.equal(produce.calls.length, 1);
  ring.backlogBytes = 0;
  produce.calls[0].context.reply({});
  await until(() => produce.calls.length === 4);
});

t.test('long replies that are due together take a turn each, and all arrive', async (t) => {
  const fetch = manual(Fetch);
  const { connect, ring } = await startGateway(t, [fetch.handler]);
  const hurries = t.capture(ring, 'hurry');
  const clients = await Promise.all([connect(), connect(), connect()]);
  for (const client of clients) client.send(Fetch, 11, FETCH);
  await until(() => fetch.calls.length === 3);
  for (const { context } of fetch.calls) context.reply(fetched(Buffer.alloc(MIB)));
  await new Promise(setImmediate);
  t.equal(hurries().length, 1);
  for (const client of clients)
    t.equal((await client.receive(Fetch, 11)).responses[0].partitions[0].records.length, MIB);
});

t.test('pages are released once: when written, when the socket goes, or at once if it has gone', async (t) => {
  const fetch = manual(Fetch);
  const { connect } = await startGateway(t, [fetch.handler]);
  const pages = Buffer.from(new SharedArrayBuffer(32 * MIB)).fill('page');
  const events = [];
  const start = async () => {
    const client = await connect();
    client.send(Fetch, 11, FETCH);
    await until(() => fetch.calls.length > 0);
    return { client, context: fetch.calls.pop().context };
  };

  const read = await start();
  read.context.reply(fetched([pages, Buffer.from('tail')]), () => events.push('written'));
  const { records } = (await read.client.receive(Fetch, 11)).responses[0].partitions[0];
  t.ok(records.equals(Buffer.concat([pages, Buffer.from('tail')])));
  await until(() => events.length === 1);

  const unread = await start();
  unread.client.socket.pause();
  unread.context.reply(fetched(pages), () => events.push('dropped'));
  unread.client.send(Fetch, 11, FETCH);
  await until(() => unread.client.connection.inbox.length > 0);
  t.same([events.length, fetch.calls.length], [1, 0], 'a client that does not read keeps its pages, and gets no more');
  unread.client.close();
  await until(() => events.length === 2);

  const gone = await start();
  gone.context.onImpatience(() => events.push('abandoned'));
  gone.client.socket.resetAndDestroy();
  await until(() => gone.context.abandoned);
  gone.context.reply(fetched(pages), () => events.push('unsent'));
  t.same(events, ['written', 'dropped', 'abandoned', 'unsent']);
});

t.test('a reader that stalls is closed, and sooner when unread replies exceed their budget', async (t) => {
  for (const [unreadBytes, deadlineMs] of [
    [64 * MIB, limits.STALL_MS],
    [MIB, limits.CONTENDED_READ_STALL_MS],
  ]) {
    const fetch = manual(Fetch);
    const { connect, pass } = await startGateway(t, [fetch.handler], { unreadBytes });
    const client = await connect();
    client.socket.pause();
    client.send(Fetch, 11, FETCH);
    await until(() => fetch.calls.length > 0);
    let isReleased = false;
    fetch.calls[0].context.reply(fetched(Buffer.alloc(32 * MIB)), () => {
      isReleased = true;
    });
    pass(deadlineMs - limits.SWEEP_MS);
    t.equal(isReleased, false);
    pass(0);
    t.same([isReleased, client.connection.isOpen], [true, false]);
  }
});

t.test('idle, half-sent and trickling connections are closed, but a long poll is not', async (t) => {
  const fetch = manual(Fetch);
  const { connect, pass } = await startGateway(t, [fetch.handler, writes().handler]);
  const [idle, halfSent, trickling, polling, left] = [
    await connect(),
    await connect(),
    await connect(),
    await connect(),
    await connect(),
  ];
  const open = () => [idle, halfSent, trickling, polling, left].map(({ connection }) => connection.isOpen);
  const frame = requestFrame(Produce, 7, produceOf(100));
  halfSent.socket.write(frame.subarray(0, 20));
  for (const client of [polling, left]) client.send(Fetch, 11, FETCH);
  left.socket.end();
  await until(() => halfSent.connection.reads > 0 && fetch.calls.length === 2 && left.connection.hasEnded);

  for (let sent = 0; trickling.connection.isOpen; sent++) {
    trickling.socket.write(frame.subarray(sent, sent + 1));
    await until(() => trickling.connection.reads > sent);
    pass(limits.STALL_MS / 2);
    if (sent === 2) t.same(open(), [true, false, true, true, false]);
  }
  t.same(open(), [true, false, false, true, false]);
  pass(600_000);
  t.same(open(), [false, false, false, true, false]);
});

t.test('senders that stall on a reservation lose it to a newcomer, however many of them queue', async (t) => {
  const produce = writes();
  const { connect, pass, hub } = await startGateway(t, [produce.handler], { incomingBytes: 2 * MIB });
  const frame = requestFrame(Produce, 7, produceOf(900_000));
  const announcer = await connect();
  announcer.socket.write(frame.subarray(0, 1000));
  await until(() => announcer.connection.reads > 0);
  t.equal(hub.budgets.largeWrites.heldBytes, 0, 'a size alone reserves nothing');

  for (let count = 0; count < 30; count++) {
    const { socket, connection } = await connect();
    socket.write(frame.subarray(0, limits.WINDOW_BYTES));
    await until(() => connection.claim !== null || connection.reservation !== null);
  }
  const passAndSettle = async (ms) => {
    pass(ms);
    await until(() => [...hub.connections].every(({ isScheduled }) => !isScheduled));
  };
  const newcomer = await connect();
  newcomer.socket.write(frame);
  await until(() => newcomer.connection.claim !== null);
  await passAndSettle(limits.CONTENDED_SEND_STALL_MS);
  await until(() => produce.calls.length === 1);
  t.ok(hub.connections.size > 25, 'it did not wait for the whole queue');
});

t.test('stopping waits for the acknowledgement of a write, but not for a long poll', async (t) => {
  const [produce, fetch] = [writes(), manual(Fetch)];
  const { connect, gateway } = await startGateway(t, [produce.handler, fetch.handler]);
  const [writer, reader] = [await connect(), await connect()];
  writer.send(Produce, 7, produceOf(10));
  reader.send(Fetch, 11, FETCH);
  await until(() => produce.calls.length + fetch.calls.length === 2);
  const closed = gateway.close();
  await reader.closed;
  produce.calls[0].context.reply({});
  t.ok(await writer.receive(Produce, 7));
  await Promise.all([closed, writer.closed]);
});
