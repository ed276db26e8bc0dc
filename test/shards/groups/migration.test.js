import t from 'tap';
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from '#ipc/kafka/consumer-protocol.js';
import { ClassicMember, Consumer, GroupRig, settle } from '../../support/coordinator.js';

const ordersOf = (partitions) => [{ topic: 'orders', partitions }];
const protocolsOwning = (partitions) => [
  {
    name: 'sticky',
    metadata: ConsumerProtocolSubscription.encode({ topics: ['orders'], ownedPartitions: ordersOf(partitions) }),
  },
];
const classicWith = (partitions, userData = null) => ({
  protocolType: 'consumer',
  protocols: protocolsOwning([]),
  share: ConsumerProtocolAssignment.encode({ assignedPartitions: ordersOf(partitions), userData }),
});

/** One rebalance of a cooperative consumer that holds `owned`. Returns its new partitions. */
async function rejoin(member, owned) {
  member.fields.protocols = protocolsOwning(owned);
  await member.rig.clock.run(member.join());
  const { assignment } = await member.rig.clock.run(member.sync());
  return ConsumerProtocolAssignment.parse(assignment).assignedPartitions[0]?.partitions ?? [];
}

t.test('a live group moves to the consumer protocol and back, keeping its offsets', async (t) => {
  const rig = new GroupRig();
  const [classic] = await rig.form(classicWith([0, 1, 2, 3]));
  const modern = new Consumer(rig, 'modern');
  await settle([modern]);
  rig.replica.failOver();
  t.same(modern.owned, [], 'the classic member still has everything');
  t.match(await rig.describe('ConsumerGroupDescribe'), { members: [{ memberType: 0 }, { memberType: 1 }] });
  t.same([await classic.heartbeat(), await classic.commit(9, { version: 7 })], ['REBALANCE_IN_PROGRESS', 'NONE']);

  t.same(await rejoin(classic, [0, 1, 2, 3]), [0, 1]);
  await settle([modern]);
  t.same([modern.owned, await classic.heartbeat()], [[], 'REBALANCE_IN_PROGRESS']);
  t.same(await rejoin(classic, [0, 1]), [0, 1]);
  await settle([modern]);
  t.same([modern.owned, await classic.heartbeat()], [['orders-2', 'orders-3'], 'NONE']);

  await modern.heartbeat({ memberEpoch: -1 });
  rig.replica.failOver();
  t.match(await rig.describe(), { groupState: 'PreparingRebalance', protocolType: 'consumer' });
  t.equal(await classic.heartbeat(), 'REBALANCE_IN_PROGRESS');
  t.match(await rig.clock.run(classic.join()), { leader: classic.id, protocolName: 'sticky' });
  t.equal(await rig.fetch(), 9);
});

t.test(
  'a classic member joins a group on the consumer protocol, and is called back when its partitions are free',
  async (t) => {
    const rig = new GroupRig();
    const modern = new Consumer(rig, 'modern');
    await modern.heartbeat();
    const classic = new ClassicMember(rig, classicWith([]));
    t.same([await rejoin(classic, []), await classic.heartbeat()], [[], 'NONE']);
    await settle([modern]);
    t.same([await classic.heartbeat(), await rejoin(classic, [])], ['REBALANCE_IN_PROGRESS', [2, 3]]);
    t.equal((await rig.clock.run(new ClassicMember(rig).join())).error, 'INCONSISTENT_GROUP_PROTOCOL');
    await classic.leave();
    await modern.heartbeat();
    t.equal(modern.owned.length, 4);
  },
);

t.test('a static member restarts on the other protocol and keeps its partitions', async (t) => {
  const rig = new GroupRig();
  await rig.form({ ...classicWith([1, 3]), groupInstanceId: 'a' }, classicWith([0, 2]));
  const restarted = new Consumer(rig, 'modern', { instanceId: 'a' });
  await restarted.heartbeat();
  t.same(restarted.owned, ['orders-1', 'orders-3']);
});

t.test('members that wait in a classic rebalance are sent round again', async (t) => {
  const rig = new GroupRig();
  const [leader] = await rig.form(classicWith([0, 1]), classicWith([2, 3]));
  const waiting = leader.join();
  await new Consumer(rig, 'modern').heartbeat();
  t.equal((await rig.clock.run(waiting, 10)).error, 'REBALANCE_IN_PROGRESS');
});

t.test('a group that cannot be converted is left as it is, until it is empty', async (t) => {
  for (const [set, fields, joining, reason] of [
    [{}, {}, {}, /not consumers/],
    [{}, { protocolType: 'consumer' }, {}, /not ordinary consumers/],
    [{}, classicWith([0], Buffer.from('tasks')), {}, /data of its own/],
    [{}, classicWith([0]), { subscribedTopicRegex: '(' }, /missing closing/],
    [{ 'group.consumer.migration.policy': 'downgrade' }, classicWith([0]), {}, /policy/],
  ]) {
    const rig = new GroupRig({ set });
    const [member] = await rig.form(fields);
    const modern = new Consumer(rig, 'modern');
    t.match((await modern.heartbeat(joining)).errorMessage, reason);
    t.equal(await member.heartbeat(), 'NONE');
    await member.leave();
    t.equal((await modern.heartbeat()).error, 'NONE');
  }
});

t.test('what a cooperative member has yet to give up goes to nobody else when the group moves on', async (t) => {
  const rig = new GroupRig();
  const [classic] = await rig.form({ ...classicWith([0, 1]), protocols: protocolsOwning([0, 1, 2, 3]) });
  const modern = new Consumer(rig, 'modern');
  await settle([modern]);
  t.same(modern.owned, []);
  await rejoin(classic, [0, 1]);
  await settle([modern]);
  t.same(modern.owned, ['orders-2', 'orders-3']);
});
