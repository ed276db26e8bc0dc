import t from 'tap';
import { ConsumerProtocolSubscription } from '#ipc/kafka/consumer-protocol.js';
import { ClassicMember, Consumer, GroupRig, settle } from '../../support/coordinator.js';

const STALL_MS = 120_000;

/** Another group's join is the write that every answer waits for. `send` makes the requests that are held. */
async function stall(rig, send = () => []) {
  rig.replica.isStalled = true;
  new ClassicMember(rig, { groupId: 'other' }).join(3);
  await rig.clock.advance(10);
  const held = send();
  await rig.clock.advance(STALL_MS);
  rig.replica.resume();
  return rig.clock.run(Promise.all(held));
}

t.test('a stall ends no classic session, and a silent member goes after it', async (t) => {
  const rig = new GroupRig();
  const [healthy, silent] = await rig.form({}, {});
  await stall(rig, () => [rig.send('Heartbeat', healthy.identity)]);
  await rig.clock.advance(5000);
  t.equal(await healthy.heartbeat(), 'NONE');
  await rig.clock.advance(5000);
  t.same([await healthy.heartbeat(), await silent.heartbeat()], ['REBALANCE_IN_PROGRESS', 'UNKNOWN_MEMBER_ID']);
});

t.test('a stall leaves classic members the time to join and to sync', async (t) => {
  const rig = new GroupRig();
  const [first] = await rig.form({});
  const second = new ClassicMember(rig);
  const joining = second.join();
  await rig.clock.advance(10);
  await stall(rig, () => [rig.send('Heartbeat', first.identity)]);
  const [led] = await stall(rig, () => [first.join(), joining]);
  t.match(led, { error: 'NONE', members: { length: 2 } });
  t.match(await rig.clock.run(Promise.all([first.sync(), second.sync()])), [{ error: 'NONE' }, { error: 'NONE' }]);
});

t.test('a stall leaves a consumer its session, and the time to give up partitions', async (t) => {
  const rig = new GroupRig();
  const [old, fresh] = [new Consumer(rig, 'old'), new Consumer(rig, 'fresh')];
  await old.heartbeat();
  await fresh.heartbeat();
  const [response] = await stall(rig, () => [old.send()]);
  old.take(response);
  t.same([(await old.heartbeat()).error, (await fresh.heartbeat()).error], ['NONE', 'NONE']);
  await settle([old, fresh]);
  t.same([old.owned.length, fresh.owned.length], [2, 2]);
});

t.test('a stalled commit still times out, and ends no session though heartbeats queue behind it', async (t) => {
  const rig = new GroupRig({ set: { 'offsets.commit.timeout.ms': 20_000 } });
  const [member] = await rig.form({});
  rig.replica.isStalled = true;
  t.same([await member.commit(1), await member.heartbeat()], ['REQUEST_TIMED_OUT', 'NONE']);
});

t.test('a silent member goes although the log is always behind', async (t) => {
  const rig = new GroupRig();
  await rig.form({});
  for (let offset = 0; offset < 30; offset++) {
    rig.replica.isStalled = true;
    const topics = [{ name: 'orders', partitions: [{ partitionIndex: 0, committedOffset: offset }] }];
    rig.send('OffsetCommit', { groupId: 'other', topics }, 9);
    await rig.clock.advance(2000);
    rig.replica.resume();
  }
  t.match(await rig.describe(), { groupState: 'Empty' });
});

t.test('members that are turned away while the view is behind keep their places', async (t) => {
  const rig = new GroupRig();
  const protocols = [{ name: 'range', metadata: ConsumerProtocolSubscription.encode({ topics: ['orders'] }) }];
  const modern = new Consumer(rig, 'modern');
  const classic = new ClassicMember(rig, { protocolType: 'consumer', protocols });
  await modern.heartbeat();
  await rig.clock.run(classic.join());
  await modern.heartbeat();
  const counters = { ...rig.view.counters, kind: 'counters' };
  rig.view.apply([{ ...counters, nextGroup: counters.nextGroup - 1 }]);
  rig.replica.failOver();
  const errors = async () => [await classic.heartbeat(), (await modern.heartbeat()).error];
  t.same(await errors(), ['COORDINATOR_LOAD_IN_PROGRESS', 'COORDINATOR_LOAD_IN_PROGRESS']);
  for (let beat = 0; beat < 20; beat++) await rig.clock.advance(5000).then(errors);
  rig.view.apply([counters]);
  t.same(await errors(), ['NONE', 'NONE']);
});
