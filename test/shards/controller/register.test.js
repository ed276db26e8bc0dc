import t from 'tap';
import { attempt } from '#ipc/cluster/operation.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { errorName } from '#ipc/kafka/error-codes.js';
import { parseBrokerSettings } from '#ipc/settings/broker.js';
import { Draft } from '#shards/controller/draft.js';
import { charterOf, foundingChanges } from '#shards/controller/membership/founding.js';
import { Stage } from '#shards/controller/membership/messages.js';
import { registerNode } from '#shards/controller/operations/register.js';
import { createTopic } from '#shards/controller/operations/topics.js';
import { move } from '#shards/controller/placement/move.js';

const profileOf = (id, changed) => ({
  id,
  directoryId: `disk-${id}`,
  host: `node${id}`,
  port: 9092,
  rpcHost: `node${id}`,
  rpcPort: 33145,
  shardCount: 1,
  rack: null,
  formatVersion: 1,
  ...changed,
});

/** Three founders and one partition on all of them. The others have been out of reach for `downMs`. */
function draftOf(downMs, isLed = true) {
  const newView = () => new ClusterView(0, parseBrokerSettings());
  const draft = new Draft(newView(), newView(), () => downMs);
  draft.record(
    foundingChanges(
      charterOf(
        [0, 1, 2].map((id) => profileOf(id)),
        Stage.member,
      ),
    ),
  );
  createTopic.plan(draft, {
    id: 'id',
    name: 'orders',
    partitions: 1,
    replicationFactor: 3,
    assignments: [],
    settings: [],
  });
  draft.take();
  if (isLed) announce(draft);
  return draft;
}

function announce({ view, heard }) {
  const voters = view.partition(1).replicas;
  heard.apply([{ kind: 'leadership', group: 1, term: 1, leader: 0, inSync: [], voters, revision: 0 }]);
}

const register = (draft, profile, clusterId = '', vacated = '') =>
  errorName(attempt(() => registerNode.plan(draft, { profile, clusterId, vacated })).errorCode);

t.test('an empty disk at another address must wait for the session timeout', async (t) => {
  const elsewhere = profileOf(1, { directoryId: 'new', rpcHost: 'other' });
  const early = draftOf(8999);
  t.same([register(early, elsewhere), early.take()], ['BROKER_NOT_AVAILABLE', []]);
  t.equal(register(draftOf(9000), elsewhere), 'NONE');
  t.equal(register(draftOf(0), profileOf(1, { directoryId: 'new' })), 'NONE', 'at the old address it need not');
});

t.test('a second empty disk must wait until the first is rebuilt', async (t) => {
  const draft = draftOf(0);
  t.equal(register(draft, profileOf(1, { directoryId: 'first' })), 'NONE');
  t.equal(register(draft, profileOf(2, { directoryId: 'second' })), 'BROKER_NOT_AVAILABLE');
  announce(draft);
  t.equal(register(draft, profileOf(2, { directoryId: 'second' })), 'NONE');
});

t.test('an empty disk must wait until a leader has said who votes', async (t) => {
  const draft = draftOf(0, false);
  t.equal(register(draft, profileOf(1, { directoryId: 'new' })), 'BROKER_NOT_AVAILABLE');
  announce(draft);
  t.equal(register(draft, profileOf(1, { directoryId: 'new' })), 'NONE');
});

t.test('a repeated registration changes nothing', async (t) => {
  const draft = draftOf(0);
  register(draft, profileOf(3));
  t.not(draft.take().length, 0);
  t.same(
    [register(draft, profileOf(3)), register(draft, profileOf(0), draft.view.clusterId), draft.take()],
    ['NONE', 'NONE', []],
  );
  t.equal(register(draft, profileOf(0), 'another'), 'INCONSISTENT_CLUSTER_ID');
});

t.test('a record moves only once the node has looked at the address that it leaves', async (t) => {
  const draft = draftOf(0);
  const moved = profileOf(1, { rpcHost: 'other' });
  const hostAfter = (vacated) => {
    register(draft, moved, draft.view.clusterId, vacated);
    return draft.view.nodes.get(1).rpcHost;
  };
  t.same(['other:33145', 'earlier:33145', 'node1:33145'].map(hostAfter), ['node1', 'node1', 'other']);
});

t.test(
  'an empty disk that is only leaving a small partition waits for its leader, and is not turned away',
  async (t) => {
    const draft = draftOf(0, false);
    move(draft, draft.view.partition(1), [0, 2]);
    t.equal(register(draft, profileOf(1, { directoryId: 'new' })), 'BROKER_NOT_AVAILABLE');
    announce(draft);
    t.equal(register(draft, profileOf(1, { directoryId: 'new' })), 'NONE');
  },
);
