import * as fc from 'fast-check';
import t from 'tap';
import { NodeState } from '#ipc/cluster/changes.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { parseBrokerSettings } from '#ipc/settings/broker.js';
import { Draft } from '#shards/controller/draft.js';
import { createTopic } from '#shards/controller/operations/topics.js';
import { reconcile } from '#shards/controller/reconcile.js';
import { replicasOf, tally } from '../../support/admin.js';

const RUNS = { seed: 1, numRuns: 80 };
const range = (count) => Array.from({ length: count }, (_, index) => index);
const gap = (counts) => Math.max(...counts) - Math.min(...counts);

function addNode(draft, id, rack, state = NodeState.active) {
  const node = { kind: 'node', id, rack, state, incarnation: 0, formatVersion: 1 };
  draft.record([node]);
  draft.heard.apply([node, { kind: 'liveness', node: id, alive: true }]);
}

/** A draft of a cluster with one node for each rack name. */
function draftOf(racks) {
  const settings = parseBrokerSettings();
  const draft = new Draft(new ClusterView(0, settings), new ClusterView(0, settings), () => 0);
  for (const [id, rack] of racks.entries()) addNode(draft, id, rack);
  return draft;
}

function create(draft, name, partitions, replicationFactor) {
  createTopic.plan(draft, { id: name, name, partitions, replicationFactor, assignments: [], settings: [] });
  return replicasOf(draft.view, name);
}

/** Reconciles until nothing more changes, with groups that do at once what they are told. */
function converge(draft) {
  for (let round = 0; round < 200; round++) {
    const assignments = [draft.view.controller, ...draft.view.partitions.values()];
    draft.heard.apply(
      assignments.map(({ group, replicas, revision }) => ({
        kind: 'leadership',
        group,
        term: 1,
        leader: 0,
        inSync: [],
        voters: replicas,
        revision,
      })),
    );
    draft.take();
    reconcile(draft);
    if (draft.recordedCount === 0) return;
  }
  throw new Error('balancing does not end');
}

const topics = fc.array(
  fc.record({ partitions: fc.integer({ min: 1, max: 30 }), factor: fc.integer({ min: 1, max: 3 }) }),
  { minLength: 1, maxLength: 12 },
);
const everything = ({ view }) => [...view.topics.keys()].flatMap((name) => replicasOf(view, name));

t.test('replicas and leaders are even within each topic and over the cluster', async (t) => {
  const property = fc.property(fc.integer({ min: 3, max: 9 }), topics, (nodeCount, shapes) => {
    const nodes = range(nodeCount);
    const draft = draftOf(nodes.map(() => null));
    const lists = shapes.map(({ partitions, factor }, index) => create(draft, `t${index}`, partitions, factor));
    return [...lists, lists.flat()].every(
      (list) =>
        list.every((replicas) => new Set(replicas).size === replicas.length) &&
        gap(tally(list, nodes)) <= 2 &&
        gap(
          tally(
            list.map(([first]) => first),
            nodes,
          ),
        ) <= 1,
    );
  });
  await t.resolves(fc.assert(property, RUNS));
});

t.test('a partition spans as many racks as it can, also after nodes come and go', async (t) => {
  const racks = fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { minLength: 4, maxLength: 9 });
  const property = fc.property(racks, topics, (names, shapes) => {
    const draft = draftOf(names.slice(0, -1));
    const isSpread = () => {
      const available = new Set(draft.usableNodes.map(({ rack }) => rack)).size;
      return everything(draft).every(
        (replicas) => new Set(replicas.map((id) => names[id])).size === Math.min(available, replicas.length),
      );
    };
    for (const [index, { partitions, factor }] of shapes.entries()) create(draft, `t${index}`, partitions, factor);
    if (!isSpread()) return false;
    addNode(draft, names.length - 1, names.at(-1), NodeState.balancing);
    converge(draft);
    if (!isSpread()) return false;
    addNode(draft, 1, names[1], NodeState.draining);
    converge(draft);
    return isSpread() && !draft.view.nodes.has(1);
  });
  await t.resolves(fc.assert(property, RUNS));
});

t.test('new nodes end up with an even share', async (t) => {
  const property = fc.property(
    fc.integer({ min: 3, max: 6 }),
    fc.integer({ min: 1, max: 3 }),
    topics,
    (founders, added, shapes) => {
      const draft = draftOf(range(founders).map(() => null));
      for (const [index, { partitions, factor }] of shapes.entries()) create(draft, `t${index}`, partitions, factor);
      const nodes = range(founders + added);
      for (const id of nodes.slice(founders)) addNode(draft, id, null, NodeState.balancing);
      converge(draft);
      const lists = everything(draft);
      const isDone = draft.usableNodes.every(({ state }) => state === NodeState.active);
      return (
        isDone &&
        gap(tally(lists, nodes)) <= 2 &&
        gap(
          tally(
            lists.map(([first]) => first),
            nodes,
          ),
        ) <= 2
      );
    },
  );
  await t.resolves(fc.assert(property, RUNS));
});

t.test("a node's partitions have different second choices, so that its failure loads no single peer", async (t) => {
  for (const nodeCount of [3, 4, 6]) {
    const nodes = range(nodeCount);
    const lists = create(draftOf(nodes.map(() => null)), 'wide', 60 * nodeCount, 3);
    const heirs = tally(
      lists.filter(([first]) => first === 0).map(([, second]) => second),
      nodes.slice(1),
    );
    t.ok(Math.min(...heirs) >= 60 / (nodeCount - 1) / 2, `${nodeCount} nodes: ${heirs}`);
  }
});

t.test('a node that is down is given replicas only when it is needed, and is preferred last', async (t) => {
  const draft = draftOf([null, null, null]);
  draft.heard.apply([{ kind: 'liveness', node: 1, alive: false }]);
  t.same(tally(create(draft, 'two', 6, 2), [0, 1, 2]), [6, 0, 6]);
  t.same(
    create(draft, 'three', 6, 3).map((replicas) => replicas.at(-1)),
    Array(6).fill(1),
  );
});
