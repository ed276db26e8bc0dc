import t from 'tap';
import { ClassicMember, GroupRig } from '../../support/coordinator.js';

const offering = (...names) => ({ protocols: names.map((name) => ({ name, metadata: Buffer.from(name) })) });

t.test('members share a generation, and only the leader sees them all', async (t) => {
  const rig = new GroupRig();
  const [leader] = await rig.form(offering('fancy', 'plain'));
  const follower = new ClassicMember(rig, offering('plain'));
  const joining = follower.join();
  await rig.clock.advance(10);
  t.equal(await leader.heartbeat(), 'REBALANCE_IN_PROGRESS');
  t.equal(await leader.commit(1), 'NONE', 'a member can commit before it rejoins');
  const [led, followed] = await rig.clock.run(Promise.all([leader.join(), joining]));
  t.match(led, { generationId: 2, protocolName: 'plain', leader: leader.id });
  t.same(
    led.members.map(({ memberId, metadata }) => [memberId, String(metadata)]),
    [
      [leader.id, 'plain'],
      [follower.id, 'plain'],
    ],
  );
  t.same(followed.members, []);
  t.equal(await leader.commit(2), 'REBALANCE_IN_PROGRESS');

  const waiting = follower.sync();
  await rig.clock.advance(5000);
  t.equal(waiting.response, undefined);
  await rig.clock.run(leader.sync([{ memberId: follower.id, assignment: Buffer.from('yours') }]));
  t.equal(String((await rig.clock.run(waiting)).assignment), 'yours');
  t.match(await rig.describe(), {
    groupState: 'Stable',
    protocolData: 'plain',
    members: [{ clientHost: '/127.0.0.1' }, {}],
  });
});

t.test('a misuse gets its error and writes nothing', async (t) => {
  const rig = new GroupRig({ set: { 'group.max.size': 1 } });
  const [member] = await rig.form({});
  const written = rig.replica.committed.length;
  const join = { ...member.identity, ...member.fields, memberId: '' };
  for (const [api, request, error] of [
    ['JoinGroup', join, 'GROUP_MAX_SIZE_REACHED'],
    ['JoinGroup', { ...join, groupId: '' }, 'INVALID_GROUP_ID'],
    ['JoinGroup', { ...join, sessionTimeoutMs: 5999 }, 'INVALID_SESSION_TIMEOUT'],
    ['JoinGroup', { ...join, protocolType: 'other' }, 'INCONSISTENT_GROUP_PROTOCOL'],
    ['JoinGroup', { ...join, ...offering('other') }, 'INCONSISTENT_GROUP_PROTOCOL'],
    ['JoinGroup', { ...join, groupId: 'new', protocols: [] }, 'INCONSISTENT_GROUP_PROTOCOL'],
    ['JoinGroup', { ...join, groupId: 'new', memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID'],
    ['SyncGroup', { ...member.identity, generationId: 2 }, 'ILLEGAL_GENERATION'],
    ['SyncGroup', { ...member.identity, protocolName: 'other' }, 'INCONSISTENT_GROUP_PROTOCOL'],
    ['Heartbeat', { ...member.identity, memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID'],
    ['Heartbeat', { ...member.identity, groupId: 'new' }, 'UNKNOWN_MEMBER_ID'],
  ]) {
    t.equal((await rig.call(api, request)).error, error, `${api}: ${error}`);
  }
  t.equal((await rig.call('LeaveGroup', { groupId: 'new', memberId: 'stranger' }, 0)).error, 'UNKNOWN_MEMBER_ID');
  t.equal(await member.heartbeat(), 'NONE');
  t.equal(rig.replica.committed.length, written);
});

t.test('a session lasts from the last heartbeat or commit', async (t) => {
  const rig = new GroupRig();
  const [beating, committing, silent] = await rig.form({}, {}, {});
  await rig.clock.advance(9000);
  t.same([await beating.heartbeat(), await committing.commit(1)], ['NONE', 'NONE']);
  await rig.clock.advance(2000);
  t.same([await beating.heartbeat(), await silent.heartbeat()], ['REBALANCE_IN_PROGRESS', 'UNKNOWN_MEMBER_ID']);
  t.equal(await committing.heartbeat(), 'REBALANCE_IN_PROGRESS');
});

t.test(
  'a member that heartbeats but never rejoins goes at the rebalance timeout, while a waiting one stays',
  async (t) => {
    const rig = new GroupRig();
    const [stuck] = await rig.form({});
    const joining = new ClassicMember(rig).join();
    for (let second = 0; second < 29; second++) await rig.clock.advance(1000).then(() => stuck.heartbeat());
    t.equal(await stuck.heartbeat(), 'REBALANCE_IN_PROGRESS');
    t.equal((await rig.clock.run(joining, 1100)).members.length, 1);
    t.equal(await stuck.heartbeat(), 'UNKNOWN_MEMBER_ID');
  },
);

t.test('a leader that never assigns is removed, and those who wait for it are released', async (t) => {
  const rig = new GroupRig();
  const [leader, follower] = await rig.form({ sessionTimeoutMs: 100_000 }, {});
  await rig.clock.run(Promise.all([leader.join(), follower.join()]));
  t.equal((await rig.clock.run(follower.sync(), 31_000)).error, 'REBALANCE_IN_PROGRESS');
  t.match(await rig.clock.run(follower.join(), 10), { leader: follower.id });
});

t.test('a new group gathers members for the initial delay', async (t) => {
  const rig = new GroupRig({ set: { 'group.initial.rebalance.delay.ms': 3000 } });
  const joins = [];
  for (let i = 0; i < 3; i++) {
    joins.push(new ClassicMember(rig).join());
    await rig.clock.advance(2000);
  }
  t.same(
    (await rig.clock.run(Promise.all(joins))).map(({ generationId }) => generationId),
    [1, 1, 1],
  );
});

t.test('an offered id holds up a rebalance only for its session timeout', async (t) => {
  const rig = new GroupRig();
  const member = new ClassicMember(rig);
  await rig.call('JoinGroup', { ...member.identity, ...member.fields });
  t.equal((await rig.clock.run(member.join(), 10_100)).members.length, 1);
  t.ok(rig.clock.monotonic() >= 10_000);
});

t.test('a restarted static member keeps its share and fences its old self, across a failover', async (t) => {
  const rig = new GroupRig();
  const [leader, old] = await rig.form({ groupInstanceId: 'a' }, { groupInstanceId: 'b' });
  const restarted = new ClassicMember(rig, old.fields);
  t.match(await rig.clock.run(restarted.join()), { generationId: old.generation, leader: leader.id });
  rig.replica.failOver();
  t.equal(String((await rig.clock.run(restarted.sync())).assignment), 'share 1');
  t.same(
    [await leader.heartbeat(), await old.heartbeat(), await old.commit(1)],
    ['NONE', 'FENCED_INSTANCE_ID', 'FENCED_INSTANCE_ID'],
  );

  const modern = await rig.clock.run(new ClassicMember(rig, leader.fields).join());
  t.match(modern, { skipAssignment: true, leader: modern.memberId });
  t.match(await rig.clock.run(new ClassicMember(rig, leader.fields).join(5)), { leader: modern.memberId });
  const { members } = await rig.call('LeaveGroup', {
    groupId: 'g',
    members: [{ groupInstanceId: 'a' }, { groupInstanceId: 'z' }],
  });
  t.same(
    members.map(({ error }) => error),
    ['NONE', 'UNKNOWN_MEMBER_ID'],
  );
  t.equal(await restarted.heartbeat(), 'REBALANCE_IN_PROGRESS');
});

t.test('an absent static member stays through a rebalance, but does not lead it', async (t) => {
  const rig = new GroupRig();
  const [, present] = await rig.form({ groupInstanceId: 'a', sessionTimeoutMs: 100_000 }, {});
  Object.assign(present.fields, offering('plain'));
  const { leader, members } = await rig.clock.run(present.join());
  t.same([leader, members.length], [present.id, 2]);
});

t.test('a failover leaves a stable group alone, and resumes a rebalance', async (t) => {
  const rig = new GroupRig();
  const [first, second, third] = await rig.form({}, {}, {});
  rig.replica.failOver();
  t.same([await first.heartbeat(), await second.commit(5)], ['NONE', 'NONE']);
  t.equal(await third.leave(), 'NONE');
  const waiting = first.join();
  await rig.clock.advance(10);
  rig.replica.failOver();
  t.equal((await rig.clock.run(waiting)).error, 'NOT_COORDINATOR');
  t.equal(await second.heartbeat(), 'REBALANCE_IN_PROGRESS');
  const [led] = await rig.clock.run(Promise.all([first.join(), second.join()]), 10);
  t.same([led.generationId, led.members.length], [4, 2]);
});

t.test('no member learns an assignment that the log may lose', async (t) => {
  const rig = new GroupRig();
  const member = new ClassicMember(rig);
  await rig.clock.run(member.join());
  rig.replica.isStalled = true;
  const syncs = [member.sync([{ memberId: member.id, assignment: Buffer.from('lost') }]), member.sync()];
  await rig.clock.advance(1000);
  rig.replica.failOver();
  t.same(
    (await rig.clock.run(Promise.all(syncs))).map(({ error }) => error),
    ['NOT_COORDINATOR', 'NOT_COORDINATOR'],
  );
  t.equal(await member.heartbeat(), 'REBALANCE_IN_PROGRESS');
});

t.test('a member that has just left is not brought back by a join that overtakes the log', async (t) => {
  const rig = new GroupRig();
  const [member] = await rig.form({});
  rig.replica.isStalled = true;
  rig.send('LeaveGroup', member.identity, 2);
  const joining = new ClassicMember(rig).join(3);
  await rig.clock.advance(10);
  rig.replica.resume();
  t.match(await rig.clock.run(joining, 10), { generationId: 3, members: { length: 1 } });
});

t.test("ids that are never taken up count toward the coordinator's limit until they lapse", async (t) => {
  const rig = new GroupRig({ set: { 'group.coordinator.max.bytes': 2000 } });
  const ask = async (groupId) => (await rig.call('JoinGroup', { ...new ClassicMember(rig).fields, groupId })).error;
  t.same(
    [await ask('a'), await ask('b'), await ask('c')],
    ['MEMBER_ID_REQUIRED', 'MEMBER_ID_REQUIRED', 'GROUP_MAX_SIZE_REACHED'],
  );
  await rig.clock.advance(10_001);
  t.equal(await ask('c'), 'MEMBER_ID_REQUIRED');
});

t.test('a protocol must be one that all other members offer now', async (t) => {
  const rig = new GroupRig();
  const offering = (...names) => ({ protocols: names.map((name) => ({ name, metadata: Buffer.alloc(0) })) });
  const [first, second] = await rig.form(offering('a', 'a'), offering('a', 'b'));
  const tryJoin = async (fields) => (await rig.call('JoinGroup', { ...first.fields, groupId: 'g', ...fields })).error;
  t.equal(await tryJoin(offering('b')), 'INCONSISTENT_GROUP_PROTOCOL');
  Object.assign(first.fields, offering('b'));
  const joining = first.join();
  await rig.clock.advance(10);
  const sync = await rig.call('SyncGroup', { ...second.identity, protocolName: 'b', assignments: [] });
  t.equal(sync.error, 'REBALANCE_IN_PROGRESS');
  t.match(await rig.clock.run(Promise.all([joining, second.join()])), [{ protocolName: 'b' }, { protocolName: 'b' }]);
  t.equal(await tryJoin(offering('a')), 'INCONSISTENT_GROUP_PROTOCOL');
  await first.leave();
  t.equal(await tryJoin(offering('a')), 'MEMBER_ID_REQUIRED');
});
