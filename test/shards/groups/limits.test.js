import t from 'tap';
import { ConsumerProtocolSubscription } from '#ipc/kafka/consumer-protocol.js';
import { ClassicMember, Consumer, GroupRig } from '../../support/coordinator.js';

const limitedTo = (bytes) => new GroupRig({ set: { 'group.coordinator.max.bytes': bytes } });
const offering = (bytes) => ({ protocols: [{ name: 'plain', metadata: Buffer.alloc(bytes) }] });

/** `notes` are pairs of a partition and its metadata. Returns the errors that they get. */
async function commitAll(rig, notes) {
  const partitions = notes.map(([partitionIndex, committedMetadata]) => ({
    partitionIndex,
    committedOffset: 2,
    committedMetadata,
  }));
  const { topics } = await rig.call('OffsetCommit', { groupId: 'g', topics: [{ name: 'orders', partitions }] }, 9);
  return [...new Set(topics[0].partitions.map(({ error }) => error))];
}

t.test('a commit that is too large for the log is refused, and the next one works', async (t) => {
  const rig = new GroupRig();
  const metadata = 'x'.repeat(4000);
  await rig.commit(1, { metadata });
  t.same(await commitAll(rig, Array(30).fill([0, metadata])), ['INVALID_COMMIT_OFFSET_SIZE']);
  t.same([await rig.fetch(), await rig.commit(3), await rig.fetch()], [1, 'NONE', 3]);
});

t.test('naming a partition many times earns no room, and notes count in bytes', async (t) => {
  const rig = limitedTo(8000);
  const metadata = 'x'.repeat(4000);
  await rig.commit(1, { metadata });
  const notes = [1, 2, 3].flatMap((partition) => [
    [0, ''],
    [partition, metadata],
  ]);
  t.same(await commitAll(rig, notes), ['INVALID_COMMIT_OFFSET_SIZE']);
  t.equal(await rig.commit(1, { partition: 1, metadata: '€'.repeat(1300) }), 'INVALID_COMMIT_OFFSET_SIZE');
  t.equal(await rig.commit(1, { partition: 1, metadata: 'e'.repeat(1300) }), 'NONE');
});

t.test('members that are on their way to the log count toward the limit, and only once', async (t) => {
  const rig = limitedTo(30_000);
  const join = (groupId, bytes) => new ClassicMember(rig, { groupId, ...offering(bytes) }).join(3);
  const errors = async (joins) => (await rig.clock.run(Promise.all(joins))).map(({ error }) => error);
  rig.replica.isStalled = true;
  const joins = ['a', 'b', 'c'].map((groupId) => join(groupId, 10_000));
  await rig.clock.advance(10);
  rig.replica.resume();
  t.same(await errors(joins), ['NONE', 'NONE', 'GROUP_MAX_SIZE_REACHED']);
  t.same(await errors([join('d', 5000)]), ['NONE']);
});

t.test('a group does not move to the consumer protocol if it would then exceed the limit', async (t) => {
  const rig = limitedTo(30_000);
  const topics = Array.from({ length: 100 }, (_, index) => String(index).padEnd(200, 'x'));
  const protocols = [{ name: 'range', metadata: ConsumerProtocolSubscription.encode({ topics }) }];
  const [classic] = await rig.form({ protocolType: 'consumer', protocols, share: Buffer.alloc(0) });
  t.equal((await new Consumer(rig, 'modern').heartbeat()).error, 'GROUP_MAX_SIZE_REACHED');
  t.equal(await classic.heartbeat(), 'NONE');
});

t.test('a change of members that is too large for the log is undone', async (t) => {
  const rig = new GroupRig();
  const [first] = await rig.form({});
  const giant = new ClassicMember(rig, offering(rig.replica.maxPayloadBytes));
  t.equal((await rig.clock.run(giant.join(3))).error, 'NOT_COORDINATOR');
  await rig.clock.advance(10);
  t.match(await rig.describe(), { groupState: 'Stable', members: { length: 1 } });
  t.equal(await first.heartbeat(), 'NONE');
});
