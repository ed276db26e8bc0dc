import t from 'tap';
import { Quotas, quotaKey } from '#ipc/cluster/security-tables.js';
import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { directHandler } from '#src/kafka/handler.js';
import { SimulatedClock } from '../../support/clock.js';
import { startGateway, until } from '../gateway/harness.js';

const PRODUCE = 'producer_byte_rate';
const DEFAULT = { name: null };
const put = (quota) => Quotas.put(quotaKey(quota), quota);

t.test('the most specific quota applies, and is shared by all whom it covers', async (t) => {
  const clock = new SimulatedClock(1);
  const { view, hub } = await startGateway(t, [], { clock, set: { 'quota.window.num': '2' } });
  const { quotas } = hub.broker.security;
  const [ann, app] = [{ name: 'ann' }, { name: 'app' }];
  const byPrecedence = [
    [ann, app],
    [ann, DEFAULT],
    [ann, null],
    [DEFAULT, app],
    [DEFAULT, DEFAULT],
    [DEFAULT, null],
    [null, app],
    [null, DEFAULT],
  ];
  const all = byPrecedence.map(([user, client], at) => ({
    user,
    client,
    kind: PRODUCE,
    bytesPerSecond: 1000 * (at + 1),
  }));
  view.apply(all.map(put));

  const meters = {};
  for (const quota of all) {
    await clock.advance(60_000);
    const charge = (user, clientId, seconds, own = {}) =>
      quotas.charge(own, PRODUCE, `User:${user}`, clientId, seconds * quota.bytesPerSecond);
    t.equal(charge('ann', 'app', 1, meters), 0, 'the burst is free');
    t.equal(charge('ann', 'app', 2, meters), 2000);
    t.equal(charge('ann', 'other', 0) > 0, quota.client === null, "the user's other clients");
    t.equal(charge('bo', 'app', 0) > 0, quota.user === null, 'other users of the client id');
    t.equal(quotas.charge(meters, 'consumer_byte_rate', 'User:ann', 'app', 1e9), 0);
    await clock.advance(1500);
    t.equal(charge('ann', 'app', 0, meters), 500);
    view.apply([Quotas.remove(quotaKey(quota))]);
  }
  t.equal(quotas.isActive, false);
});

t.test('a client over its quota is told how long to wait, and made to', async (t) => {
  const records = Buffer.alloc(3000);
  const calls = {
    [PRODUCE]: [Produce, { topicData: [{ name: 't', partitionData: [{ index: 0, records }] }] }, {}],
    consumer_byte_rate: [
      Fetch,
      { maxWaitMs: 0, minBytes: 0 },
      { responses: [{ topic: 't', partitions: [{ partitionIndex: 0, highWatermark: 0, records }] }] },
    ],
  };
  for (const [kind, [api, request, response]] of Object.entries(calls)) {
    const clock = new SimulatedClock(1);
    const served = directHandler(api, (_request, context) => context.reply(response), { overlaps: api === Produce });
    const { view, connect } = await startGateway(t, [served], { clock, set: { 'quota.window.num': '2' } });
    view.apply([put({ user: null, client: { name: 'greedy' }, kind, bytesPerSecond: 1000 })]);
    const [greedy, other] = [await connect(), await connect()];

    const { throttleTimeMs } = await greedy.call(api, 8, request, 'greedy');
    t.ok(throttleTimeMs > 2000 && throttleTimeMs < 2100, `${kind}: three seconds' worth, less the burst`);
    greedy.send(api, 8, request, 'greedy');
    await until(() => greedy.connection.inbox.length > 0);
    await clock.advance(2000);
    t.equal((await other.call(api, 8, request)).throttleTimeMs, 0);
    t.equal(greedy.connection.requests, 1);
    await clock.advance(100);
    t.ok(await greedy.receive(api, 8));
  }
});
