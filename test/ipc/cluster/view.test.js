import t from 'tap';
import { NO_NODE, ViewChanged } from '#ipc/cluster/changes.js';
import { changesBetween, contentsOf } from '#ipc/cluster/difference.js';
import { partitionIndexFor } from '#ipc/cluster/internal-topics.js';
import { PRODUCER_ID_BLOCK, ProducerIds } from '#ipc/cluster/producer-ids.js';
import { table } from '#ipc/cluster/table.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { int32 } from '#ipc/codec/schema.js';
import { parseBrokerSettings } from '#ipc/settings/broker.js';

const Scores = table('scores', int32);
const idOf = (byte) => Buffer.alloc(16, byte).toString('base64url');
const address = { host: 'h', port: 1, rpcHost: 'h', rpcPort: 2 };
const node = (id) => ({
  kind: 'node',
  id,
  directoryId: idOf(id),
  ...address,
  shardCount: 1,
  formatVersion: 1,
  state: 0,
  incarnation: 0,
});
const led = (group, term, leader) => ({ kind: 'leadership', group, term, leader, inSync: [], voters: [], revision: 0 });
const forAll = (name, value) => ({ kind: 'brokerOverrides', node: NO_NODE, overrides: [{ name, value }] });

function topic(name, group) {
  const assignment = { replicas: [{ node: 0, incarnation: 0 }], leaving: [], founders: [0], revision: 0 };
  return [
    { kind: 'counters', nextGroup: group + 1, nextIncarnation: 1, nextProducerId: 0 },
    { kind: 'topic', id: idOf(group), name, overrides: [] },
    { kind: 'partition', topicId: idOf(group), index: 0, group, ...assignment },
  ];
}

/** The changes cross the codec, as they do between threads. */
function apply(view, changes) {
  view.apply(ViewChanged.request.decode(ViewChanged.request.encode(changes)));
  return view;
}

const viewOf = (changes) => apply(new ClusterView(0, parseBrokerSettings()), changes);

t.test('leadership goes by the highest term, whatever the order of the news', async (t) => {
  const view = viewOf([node(0), node(1), led(1, 3, 1), led(1, 2, 0), ...topic('a', 1)]);
  t.equal(view.leaderOf(1), NO_NODE, 'a leader out of reach is not named');
  apply(view, [{ kind: 'liveness', node: 1, alive: true }]);
  t.equal(view.leaderOf(1), 1);
  apply(view, [{ kind: 'topicRemoved', id: idOf(1) }, led(1, 4, 0)]);
  t.same([view.leadership(1), view.isDeleted(1), view.isDeleted(2)], [undefined, true, false]);
});

t.test('a changed default reaches the topics that listeners already hold', async (t) => {
  const view = viewOf(topic('a', 1));
  const held = view.partition(1);
  const events = [];
  view.onChange(({ groups }) => events.push([[...groups], held.topic.settings['retention.ms']]));
  apply(view, [forAll('log.retention.ms', '5')]);
  t.same(events, [[[1], 5]]);
});

t.test('a view is brought level with a later one, as after a snapshot', async (t) => {
  const history = [
    node(0),
    node(1),
    ...topic('kept', 1),
    ...topic('reborn', 2),
    Scores.put('x', 1),
    forAll('log.roll.ms', '5'),
  ];
  const older = viewOf(history);
  const kept = older.partition(1);
  const newer = viewOf([
    ...history,
    { kind: 'nodeRemoved', id: 1 },
    { kind: 'topicRemoved', id: idOf(2) },
    { kind: 'brokerOverrides', node: NO_NODE, overrides: [] },
    ...topic('reborn', 3),
    Scores.remove('x'),
    Scores.put('y', 2),
  ]);
  apply(older, changesBetween(older, newer));
  t.same(contentsOf(older), contentsOf(newer));
  t.same([...older.rows(Scores)], [['y', 2]]);
  t.equal(older.partition(1), kept);
});

t.test("keys land where Java's string hash puts them", async (t) => {
  // The hash codes are 99162322, -1268878963 and -2147483648.
  t.same(
    ['hello', 'foobar', 'polygenelubricants'].map((key) => partitionIndexFor(key, 50)),
    [22, 13, 0],
  );
});

t.test('concurrent takers of producer ids share blocks, and survive a failed reservation', async (t) => {
  const firsts = [null, 5000, 9000];
  const ids = new ProducerIds(async () => firsts.shift());
  t.same(await Promise.all([ids.next(), ids.next()]), [null, null]);
  const taken = await Promise.all(Array.from({ length: PRODUCER_ID_BLOCK + 1 }, () => ids.next()));
  t.same([new Set(taken).size, taken[0], taken.at(-1)], [PRODUCER_ID_BLOCK + 1, 5000, 9000]);
});
