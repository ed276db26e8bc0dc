import t from 'tap';
import { ConsumerProtocolSubscription } from '#ipc/kafka/consumer-protocol.js';
import { ClassicMember, GroupRig } from '../../support/coordinator.js';

const MINUTE_MS = 60_000;
const SHORT_RETENTION = { 'offsets.retention.minutes': 10, 'offsets.retention.check.interval.ms': MINUTE_MS };
const readerOf = (...topics) => ({
  protocolType: 'consumer',
  sessionTimeoutMs: 30 * MINUTE_MS,
  protocols: [{ name: 'range', metadata: ConsumerProtocolSubscription.encode({ topics }) }],
});
const commitOf = (offset) => ({
  groupId: 'g',
  topics: [{ name: 'orders', partitions: [{ partitionIndex: 0, committedOffset: offset }] }],
});
const listed = async (rig, filters = {}) =>
  (await rig.call('ListGroups', filters)).groups.map(({ groupId }) => groupId);

t.test('an offset committed in any version is fetched in any version', async (t) => {
  const rig = new GroupRig();
  const topic = { name: 'orders', topicId: rig.view.topic('orders').id };
  for (let version = 1; version <= 10; version++) {
    const partitions = [{ partitionIndex: 1, committedOffset: 2 ** 40 + version, committedMetadata: 'é' }];
    await rig.call('OffsetCommit', { groupId: 'g', topics: [{ ...topic, partitions }] }, version);
    rig.replica.failOver();
    const asked = { groupId: 'g', topics: [{ ...topic, partitionIndexes: [1, 2, 1] }] };
    const response = await rig.call('OffsetFetch', { ...asked, groups: [asked] }, 11 - version);
    const found = (response.groups[0] ?? response).topics[0].partitions;
    t.same(
      found.map(({ committedOffset, metadata }) => [committedOffset, metadata]),
      [
        [2 ** 40 + version, 'é'],
        [-1, ''],
      ],
    );
  }
});

t.test('commits do not wait for each other, and the last one stands', async (t) => {
  const rig = new GroupRig();
  const commits = Array.from({ length: 100 }, (_, i) => rig.send('OffsetCommit', commitOf(100 - i), 9));
  await rig.clock.run(Promise.all(commits));
  t.equal(rig.clock.monotonic(), 1, 'one round of the log served them all');
  t.equal(await rig.fetch(), 1);
});

t.test('a commit that the log does not take gets an error on which clients retry', async (t) => {
  const rig = new GroupRig();
  rig.replica.isStalled = true;
  t.equal(await rig.commit(1), 'REQUEST_TIMED_OUT');
  const overtaken = rig.send('OffsetCommit', commitOf(2), 9);
  await rig.clock.advance(10);
  rig.replica.depose();
  t.equal((await rig.clock.run(overtaken)).topics[0].partitions[0].error, 'NOT_COORDINATOR');
  t.same([await rig.commit(3), await rig.fetch()], ['NOT_COORDINATOR', 'NOT_COORDINATOR']);
  t.equal((await rig.call('ListGroups', {})).error, 'COORDINATOR_LOAD_IN_PROGRESS');
});

t.test('bad commits are refused and store nothing', async (t) => {
  const rig = new GroupRig();
  t.equal(await rig.commit(1, { topic: 'absent' }), 'UNKNOWN_TOPIC_OR_PARTITION');
  t.equal(await rig.commit(1, { partition: -1 }), 'UNKNOWN_TOPIC_OR_PARTITION');
  t.equal(await rig.commit(1, { metadata: 'é'.repeat(2049) }), 'OFFSET_METADATA_TOO_LARGE');
  t.equal(await rig.commit(1, { generationIdOrMemberEpoch: 1 }), 'GROUP_ID_NOT_FOUND');
  t.equal(await rig.commit(1, { generationIdOrMemberEpoch: 1, version: 8 }), 'ILLEGAL_GENERATION');
  const [member] = await rig.form({});
  t.equal(await rig.commit(1), 'UNKNOWN_MEMBER_ID');
  t.equal(await member.commit(1, { generationIdOrMemberEpoch: 2 }), 'ILLEGAL_GENERATION');
  await member.leave();
  t.equal(await member.commit(1), 'UNKNOWN_MEMBER_ID');
  t.equal(await rig.fetch(), -1);
});

t.test('forbidden topics and groups stay hidden', async (t) => {
  const rig = new GroupRig({ topics: { orders: 1, secret: 1 } });
  for (const topic of ['orders', 'secret']) await rig.commit(1, { topic });
  await rig.commit(1, { groupId: 'private' });
  rig.forbidden = new Set([
    'read topic secret',
    'describe topic secret',
    'read topic absent',
    'describe group private',
    'describe cluster kafka-cluster',
  ]);
  for (const topic of ['secret', 'absent']) t.equal(await rig.commit(2, { topic }), 'TOPIC_AUTHORIZATION_FAILED');
  t.same(
    [await rig.fetch({ topic: 'secret' }), await rig.fetch({ groupId: 'private' })],
    ['TOPIC_AUTHORIZATION_FAILED', 'GROUP_AUTHORIZATION_FAILED'],
  );
  t.same(
    (await rig.call('OffsetFetch', { groupId: 'g' }, 7)).topics.map(({ name }) => name),
    ['orders'],
  );
  t.same(await listed(rig), ['g']);
});

t.test("a deleted topic's offsets are gone at once, and its successor starts clean", async (t) => {
  const rig = new GroupRig({ set: SHORT_RETENTION });
  for (const groupId of ['g', 'other']) await rig.commit(7, { groupId, partition: 1 });
  rig.deleteTopic('orders');
  rig.addPartitions('orders', 2);
  await rig.commit(3);
  t.same(
    [await rig.fetch(), await rig.fetch({ partition: 1 }), await rig.fetch({ groupId: 'other', partition: 1 })],
    [3, -1, -1],
  );
  await rig.clock.advance(MINUTE_MS + 100);
  t.same(await listed(rig), ['g']);
});

t.test('offsets expire once nobody reads their topic, counting from when the group emptied', async (t) => {
  const rig = new GroupRig({ set: SHORT_RETENTION, topics: { orders: 1, dropped: 1 } });
  const [member] = await rig.form(readerOf('orders'));
  for (const topic of ['orders', 'dropped']) await member.commit(5, { topic });
  await rig.clock.advance(12 * MINUTE_MS);
  t.same([await rig.fetch(), await rig.fetch({ topic: 'dropped' })], [5, -1]);
  await member.leave();
  rig.replica.failOver();
  await rig.clock.advance(9 * MINUTE_MS);
  t.equal(await rig.fetch(), 5);
  await rig.clock.advance(3 * MINUTE_MS);
  t.same([await rig.fetch(), await listed(rig), rig.state.bytes], [-1, [], 0]);
});

t.test("an old client's own retention time is honoured", async (t) => {
  const rig = new GroupRig({ set: SHORT_RETENTION });
  await rig.commit(1, { version: 2, retentionTimeMs: 20 * MINUTE_MS });
  await rig.clock.advance(19 * MINUTE_MS);
  t.equal(await rig.fetch(), 1);
  await rig.clock.advance(3 * MINUTE_MS);
  t.equal(await rig.fetch(), -1);
});

t.test('expiry spares a commit that was on its way when the expiry was decided', async (t) => {
  const rig = new GroupRig({ set: SHORT_RETENTION });
  await rig.commit(1);
  await rig.clock.advance(10 * MINUTE_MS - 1000);
  rig.replica.isStalled = true;
  rig.send('OffsetCommit', commitOf(2), 9);
  await rig.clock.advance(2 * MINUTE_MS);
  rig.replica.resume();
  t.equal(rig.replica.committed.length, 4, 'the removals followed the commit');
  t.equal(await rig.fetch(), 2);
});

t.test('an operator deletes only what is not in use', async (t) => {
  const rig = new GroupRig({ topics: { orders: 1, old: 1 } });
  const deleteGroup = async () => (await rig.call('DeleteGroups', { groupsNames: ['g'] })).results[0].error;
  const topics = ['orders', 'old', 'absent'].map((name) => ({ name, partitions: [{ partitionIndex: 0 }] }));
  t.same(
    [await deleteGroup(), (await rig.call('OffsetDelete', { groupId: 'g', topics })).error],
    ['GROUP_ID_NOT_FOUND', 'GROUP_ID_NOT_FOUND'],
  );
  const [member] = await rig.form(readerOf('orders'));
  for (const topic of ['orders', 'old']) await member.commit(5, { topic });
  const deleted = await rig.call('OffsetDelete', { groupId: 'g', topics });
  t.same(
    deleted.topics.map(({ partitions }) => partitions[0].error),
    ['GROUP_SUBSCRIBED_TO_TOPIC', 'NONE', 'UNKNOWN_TOPIC_OR_PARTITION'],
  );
  t.same([await rig.fetch(), await rig.fetch({ topic: 'old' }), await deleteGroup()], [5, -1, 'NON_EMPTY_GROUP']);
  t.same(
    [await listed(rig, { statesFilter: ['stable'] }), await listed(rig, { typesFilter: ['Consumer'] })],
    [['g'], []],
  );
  await member.leave();
  t.same([await deleteGroup(), await rig.fetch(), await listed(rig), rig.state.bytes], ['NONE', -1, [], 0]);
  t.match(await rig.describe(), { error: 'GROUP_ID_NOT_FOUND', groupState: 'Dead' });
});

t.test('a full coordinator takes nothing new, and goes on serving what it has', async (t) => {
  const rig = new GroupRig({ set: { 'group.coordinator.max.groups': 2, 'group.coordinator.max.bytes': 8000 } });
  const join = async (fields) => (await rig.clock.run(new ClassicMember(rig, fields).join())).error;
  for (const groupId of ['g', 'second']) await rig.commit(1, { groupId });
  t.same(
    [await rig.commit(1, { groupId: 'third' }), await join({ groupId: 'third' })],
    ['INVALID_COMMIT_OFFSET_SIZE', 'GROUP_MAX_SIZE_REACHED'],
  );
  t.equal(await join({ protocols: [{ name: 'large', metadata: Buffer.alloc(8000) }] }), 'GROUP_MAX_SIZE_REACHED');
  const metadata = 'x'.repeat(4000);
  t.same(
    [
      await rig.commit(2, { metadata }),
      await rig.commit(2, { metadata, partition: 1 }),
      await rig.commit(3, { metadata }),
    ],
    ['NONE', 'INVALID_COMMIT_OFFSET_SIZE', 'NONE'],
  );
});
