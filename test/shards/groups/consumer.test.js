import assert from 'node:assert/strict';
import t from 'tap';
import { Consumer, GroupRig, settle } from '../../support/coordinator.js';

const counts = (consumers) => consumers.map(({ owned }) => owned.length);
const describe = (rig) => rig.describe('ConsumerGroupDescribe');

async function settled(rig, count, fields) {
  const consumers = Array.from({ length: count }, (_, i) => new Consumer(rig, `member ${i}`, fields));
  await settle(consumers);
  return consumers;
}

t.test('a partition moves only once its owner has given it up', async (t) => {
  const rig = new GroupRig();
  const [first] = await settled(rig, 1);
  const second = new Consumer(rig, 'second');
  t.match(await second.heartbeat(), { heartbeatIntervalMs: 250 }, 'a waiting member asks again soon');
  await first.heartbeat();
  rig.replica.failOver();
  await second.heartbeat();
  t.same([counts([first, second]), first.epoch, (await describe(rig)).groupState], [[2, 0], 1, 'Reconciling']);
  await first.heartbeat();
  t.match(await second.heartbeat(), { heartbeatIntervalMs: 5000 });
  t.same([...first.owned, ...second.owned].sort(), ['orders-0', 'orders-1', 'orders-2', 'orders-3']);
  t.match(await describe(rig), { groupState: 'Stable', groupEpoch: 2, assignorName: 'uniform' });
});

t.test('a member that joins a settled group of 20 pauses no other', async (t) => {
  const rig = new GroupRig({ topics: { orders: 100 } });
  const members = await settled(rig, 20);
  const before = members.map(({ owned, epoch }) => ({ owned, epoch }));
  const newcomer = new Consumer(rig, 'newcomer');
  const lost = new Set();
  const errors = new Set();
  for (let round = 0; round < 3; round++) {
    await newcomer.heartbeat();
    for (const [i, member] of members.entries()) {
      errors.add((await member.heartbeat()).error);
      for (const partition of before[i].owned) if (!member.owned.includes(partition)) lost.add(partition);
      const partition = Number(member.owned[0].split('-')[1]);
      errors.add(await member.commit(round, { partition, generationIdOrMemberEpoch: before[i].epoch }));
    }
  }
  t.same([...errors], ['NONE'], 'not even a commit that a heartbeat overtook fails');
  t.equal(newcomer.owned.length, 4);
  t.same([...lost].sort(), newcomer.owned.toSorted(), 'only what the newcomer got was ever taken away');
});

t.test('a settled group writes nothing, even after a failover or an unrelated topic', async (t) => {
  const rig = new GroupRig();
  const members = await settled(rig, 3);
  const written = rig.replica.committed.length;
  rig.replica.failOver();
  rig.addPartitions('unrelated', 1);
  await settle(members);
  t.equal((await members[0].heartbeat()).assignment, null);
  t.equal(rig.replica.committed.length, written);
});

t.test('members that fall silent, or keep what they should give up, are removed', async (t) => {
  const rig = new GroupRig();
  const [stubborn] = await settled(rig, 1, { rebalanceTimeoutMs: 1000 });
  const { assignment } = stubborn;
  const [silent, patient] = [new Consumer(rig, 'silent'), new Consumer(rig, 'patient')];
  for (const member of [silent, patient, stubborn]) await member.heartbeat();
  await stubborn.heartbeat({ topicPartitions: assignment });
  await rig.clock.advance(30_000);
  t.equal((await stubborn.heartbeat()).error, 'UNKNOWN_MEMBER_ID');
  await patient.heartbeat();
  t.equal(patient.owned.length, 2);
  await rig.clock.advance(16_000);
  await patient.heartbeat();
  t.equal(patient.owned.length, 4);
});

t.test('a misuse gets its error and writes nothing', async (t) => {
  const rig = new GroupRig({ set: { 'group.consumer.max.size': 2 } });
  const [member, other] = await settled(rig, 2);
  const written = rig.replica.committed.length;
  const joiner = new Consumer(rig, 'joiner');
  rig.forbidden.add('describe topic secret');
  for (const [sender, fields, error] of [
    [joiner, {}, 'GROUP_MAX_SIZE_REACHED'],
    [joiner, { memberId: '' }, 'INVALID_REQUEST'],
    [joiner, { rebalanceTimeoutMs: -1 }, 'INVALID_REQUEST'],
    [joiner, { subscribedTopicNames: null }, 'INVALID_REQUEST'],
    [joiner, { topicPartitions: null }, 'INVALID_REQUEST'],
    [joiner, { serverAssignor: 'other' }, 'UNSUPPORTED_ASSIGNOR'],
    [joiner, { subscribedTopicNames: ['secret'] }, 'TOPIC_AUTHORIZATION_FAILED'],
    [joiner, { groupId: 'new', subscribedTopicRegex: '(' }, 'INVALID_REGULAR_EXPRESSION'],
    [member, { subscribedTopicRegex: '(a)\\1' }, 'INVALID_REGULAR_EXPRESSION'],
    [member, { memberEpoch: 9 }, 'FENCED_MEMBER_EPOCH'],
    [member, { memberEpoch: 1, topicPartitions: other.assignment }, 'FENCED_MEMBER_EPOCH'],
    [member, { memberEpoch: -2 }, 'INVALID_REQUEST'],
    [member, { memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID'],
  ]) {
    t.equal((await rig.clock.run(sender.send(fields))).error, error, JSON.stringify(fields));
  }
  t.equal(await member.commit(1, { partition: 3, generationIdOrMemberEpoch: 1 }), 'STALE_MEMBER_EPOCH');
  t.equal(await other.commit(1, { partition: 3, generationIdOrMemberEpoch: 1 }), 'STALE_MEMBER_EPOCH');
  t.equal(await member.commit(1, { version: 8 }), 'UNSUPPORTED_VERSION');
  t.equal(await rig.fetch({ memberId: 'member 0', memberEpoch: 9 }), 'STALE_MEMBER_EPOCH');
  t.equal(rig.replica.committed.length, written);
});

t.test('a static member comes back to its partitions without a new epoch', async (t) => {
  const rig = new GroupRig();
  const [old, other, restarted] = ['a', 'b', 'a'].map(
    (instanceId, i) => new Consumer(rig, `member ${i}`, { instanceId }),
  );
  await settle([old, other]);
  const { owned, epoch } = old;
  t.equal((await restarted.heartbeat()).error, 'UNRELEASED_INSTANCE_ID');
  await old.heartbeat({ memberEpoch: -2 });
  rig.replica.failOver();
  await settle([other, restarted]);
  t.same([restarted.owned, restarted.epoch, other.epoch], [owned, epoch, epoch]);
  t.equal((await old.heartbeat({ memberEpoch: epoch })).error, 'FENCED_INSTANCE_ID');
});

t.test('assignments follow topics as they come, grow and go', async (t) => {
  const rig = new GroupRig({ topics: { 'log.a': 1, 'log.secret': 1, 'not.log.a': 1 } });
  rig.forbidden.add('describe topic log.secret');
  const [member] = await settled(rig, 1, { subscribedTopicNames: ['later'], subscribedTopicRegex: 'log\\..*' });
  t.same(member.owned, ['log.a-0']);
  for (const name of ['log.a', 'log.b', 'later']) rig.addPartitions(name, 1);
  await member.heartbeat();
  t.same(member.owned, ['log.a-0', 'log.a-1', 'log.b-0', 'later-0']);
  rig.replica.failOver();
  rig.deleteTopic('log.a');
  await member.heartbeat();
  t.same(member.owned, ['log.b-0', 'later-0']);
  await member.heartbeat({ subscribedTopicRegex: '' });
  t.same([member.owned, rig.state.groups.get('g').patterns], [['later-0'], []]);
});

t.test('a pattern that would take a backtracking matcher for ever is answered', async (t) => {
  const rig = new GroupRig({ topics: { [`${'a'.repeat(200)}b`]: 1, aa: 1 } });
  const [member] = await settled(rig, 1, { subscribedTopicNames: [], subscribedTopicRegex: '(a+)+' });
  t.same(member.owned, ['aa-0']);
  t.match(await member.heartbeat({ subscribedTopicRegex: 'a{1000}'.repeat(20) }), { errorMessage: /repeats too much/ });
});

t.test('a coordinator whose view is behind takes no partition away', async (t) => {
  const rig = new GroupRig();
  const [member] = await settled(rig, 1);
  const { counters } = rig.view;
  rig.view.apply([{ ...counters, nextGroup: 2 }]);
  rig.replica.failOver();
  t.equal((await member.heartbeat()).error, 'COORDINATOR_LOAD_IN_PROGRESS');
  rig.view.apply([counters]);
  t.match(await member.heartbeat(), { error: 'NONE', memberEpoch: 1 });
});

t.test('no partition ever has two readers, through churn, lost responses and failovers', async (t) => {
  for (let seed = 1; seed <= 20; seed++) {
    const rig = new GroupRig({ seed, topics: { a: 7, b: 3, c: 5 }, set: { 'group.consumer.session.timeout.ms': 1e9 } });
    const { random } = rig.clock;
    const someTopics = () => ['a', 'b', 'c'].filter(() => random.chance(0.7));
    const serverAssignor = random.pick(['uniform', 'range']);
    const members = Array.from(
      { length: 5 },
      (_, i) => new Consumer(rig, `m${i}`, { serverAssignor, subscribedTopicNames: someTopics() }),
    );
    const readers = () => members.flatMap(({ owned }) => owned);
    for (let step = 0; step < 150; step++) {
      const member = random.pick(members);
      if (random.chance(0.03)) rig.addPartitions(random.pick(['a', 'b']), 1);
      if (random.chance(0.1)) Object.assign(member, { isUnsure: true }).fields.subscribedTopicNames = someTopics();
      const isLeaving = member.epoch > 0 && random.chance(0.07);
      const sent = member.send(isLeaving ? { memberEpoch: -1 } : {});
      if (isLeaving) member.take({ error: 'NONE', memberEpoch: -1 });
      if (random.chance(0.1)) await rig.clock.advance(0.5).then(() => rig.replica.failOver(random.below(2)));
      const response = await rig.clock.run(sent);
      if (!isLeaving) member.take(random.chance(0.1) ? { error: 'NETWORK_EXCEPTION' } : response);
      assert.equal(new Set(readers()).size, readers().length, `seed ${seed}, step ${step}`);
    }
    await settle(members);
    const wanted = new Set(members.flatMap(({ fields }) => fields.subscribedTopicNames));
    const partitions = [...wanted].flatMap((name) =>
      rig.view.topic(name).partitions.map(({ index }) => `${name}-${index}`),
    );
    t.same([readers().sort(), (await describe(rig)).groupState], [partitions.sort(), 'Stable'], `seed ${seed} settles`);
  }
});
