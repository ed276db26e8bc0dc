import t from 'tap';
import { ErrorCode, errorName } from '#ipc/kafka/error-codes.js';
import { MarkOffsets } from '#shards/messages/groups.js';
import { Consumer, GroupRig } from '../../support/coordinator.js';

const DAY_MS = 86_400_000;
const producer = { transactionalId: 'id', producerId: 7, producerEpoch: 1 };

/** `rig.verify` stands for the transaction coordinator. */
function setUp() {
  const rig = new GroupRig({ topics: { orders: 2, __transaction_state: 1 } });
  rig.serial = 0;
  rig.verify = () => ErrorCode.none;
  rig.shard.askLeader = async (_group, _call, request) => ({ errorCode: await rig.verify(request) });
  return rig;
}

async function hold(rig, committedOffset, fields = {}, version = 4) {
  const topics = [{ name: 'orders', partitions: [{ partitionIndex: 0, committedOffset }] }];
  return (await rig.call('TxnOffsetCommit', { ...producer, groupId: 'g', topics, ...fields }, version)).topics[0]
    .partitions[0].error;
}

const sendMarker = (rig, commit, fields) =>
  rig.peer.ask(MarkOffsets, { group: 1, ...producer, serial: ++rig.serial, commit, ...fields });
const mark = async (rig, ...marker) => errorName((await rig.clock.run(sendMarker(rig, ...marker))).errorCode);

t.test('held offsets are unstable until their marker, through failovers and any length of time', async (t) => {
  const rig = setUp();
  await rig.commit(1);
  await hold(rig, 2);
  await hold(rig, 20, { groupId: 'other' });
  rig.replica.failOver();
  await rig.clock.advance(8 * DAY_MS);
  t.same(
    [
      await rig.fetch(),
      await rig.fetch({ requireStable: true }),
      await rig.fetch({ requireStable: true, partition: 1 }),
    ],
    [1, 'UNSTABLE_OFFSET_COMMIT', -1],
  );
  t.same([await mark(rig, true), await mark(rig, true)], ['NONE', 'NONE']);
  t.same([await rig.fetch({ requireStable: true }), await rig.fetch({ groupId: 'other' })], [2, 20]);
  await hold(rig, 3);
  await mark(rig, false);
  t.equal(await rig.fetch({ requireStable: true }), 2);
  await rig.clock.advance(8 * DAY_MS);
  t.same([rig.state.producers.size, rig.state.groups.size, rig.state.bytes], [0, 0, 0]);
});

t.test('a commit made after the held one is not undone by the marker', async (t) => {
  const rig = setUp();
  await hold(rig, 2);
  await rig.commit(3);
  rig.replica.failOver();
  await mark(rig, true);
  t.equal(await rig.fetch(), 3);
});

t.test('a late marker or commit is fenced, and changes nothing', async (t) => {
  const rig = setUp();
  await mark(rig, false);
  await hold(rig, 2);
  rig.replica.failOver();
  t.equal(await mark(rig, true, { producerEpoch: 0 }), 'NONE');
  t.equal(await mark(rig, true, { serial: 1 }), 'NONE');
  t.equal(await hold(rig, 9, { producerEpoch: 0 }), 'INVALID_PRODUCER_EPOCH');
  t.equal(await rig.fetch(), -1);
  await mark(rig, true);
  t.equal(await rig.fetch(), 2);
});

t.test('offsets are refused unless their transaction is still open and knows of them', async (t) => {
  const rig = setUp();
  rig.verify = ({ add }) => (add ? ErrorCode.concurrentTransactions : ErrorCode.invalidTxnState);
  t.same([await hold(rig, 1), await hold(rig, 1, {}, 5)], ['INVALID_TXN_STATE', 'COORDINATOR_LOAD_IN_PROGRESS']);

  // The transaction times out while its coordinator's yes is on the way.
  rig.verify = async () => {
    rig.verify = () => ErrorCode.producerFenced;
    await sendMarker(rig, false);
    return ErrorCode.none;
  };
  t.equal(await hold(rig, 1), 'INVALID_PRODUCER_EPOCH');
  t.equal(await rig.fetch({ requireStable: true }), -1);
});

t.test('a producer that names its member is checked as that member', async (t) => {
  const rig = setUp();
  await new Consumer(rig, 'member').heartbeat();
  t.equal(await hold(rig, 1, { memberId: 'member', generationId: 2 }), 'ILLEGAL_GENERATION');
  t.equal(await hold(rig, 1, { memberId: 'stranger', generationId: 1 }), 'UNKNOWN_MEMBER_ID');
  t.same([await hold(rig, 1, { memberId: 'member', generationId: 1 }), await hold(rig, 1, {}, 2)], ['NONE', 'NONE']);
});

t.test('a member whose coordinator moves during verification is sent to the new one', async (t) => {
  const rig = setUp();
  const [member] = await rig.form({});
  rig.verify = () => Promise.resolve().then(() => rig.replica.failOver() ?? ErrorCode.none);
  t.equal(await hold(rig, 1, member.identity), 'NOT_COORDINATOR');
  rig.verify = () => ErrorCode.none;
  t.equal(await hold(rig, 1, member.identity), 'NONE');
});

t.test(
  "sweeping out a deleted topic's offsets spares those that a transaction commits for its successor",
  async (t) => {
    const rig = setUp();
    await rig.commit(100);
    rig.deleteTopic('orders');
    rig.addPartitions('orders', 2);
    await hold(rig, 2);
    rig.replica.isStalled = true;
    sendMarker(rig, true);
    await rig.clock.advance(rig.settings['offsets.retention.check.interval.ms']);
    rig.replica.resume();
    t.equal(await rig.fetch({ requireStable: true }), 2);
  },
);
