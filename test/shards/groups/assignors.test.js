import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { range } from '#shards/groups/assignors/range.js';
import { uniform } from '#shards/groups/assignors/uniform.js';

const groupsOf = (partitions) => partitions.map(({ group }) => group).sort((a, b) => a - b);

function topicsOf(sizes) {
  let group = 0;
  return sizes.map((length) => {
    const topic = {};
    return Object.assign(topic, {
      partitions: Array.from({ length }, (_, index) => ({ topic, index, group: group++ })),
    });
  });
}

const readersOf = (topics, count) => Array.from({ length: count }, (_, i) => ({ name: `m${i}`, topics, previous: [] }));
const remembering = (subscribers, shares) =>
  subscribers.map((subscriber, i) => ({ ...subscriber, previous: groupsOf(shares[i] ?? []) }));

const anyGroup = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 5 }).chain((sizes) => {
  const subscriber = fc.record({
    name: fc.uuid(),
    topics: fc.subarray(topicsOf(sizes)),
    previous: fc.array(fc.nat(60)),
  });
  return fc.array(subscriber, { minLength: 1, maxLength: 8 });
});

function holds(name, check) {
  t.test(name, (t) => t.resolves(fc.assert(fc.property(anyGroup, check), { seed: 1, numRuns: 300 })));
}

for (const [name, assign] of Object.entries({ range, uniform })) {
  holds(`${name} gives each partition to one of its readers, and keeps to its own result`, (subscribers) => {
    const shares = assign(subscribers);
    const wanted = [...new Set(subscribers.flatMap(({ topics }) => topics))].flatMap(({ partitions }) => partitions);
    assert.deepEqual(groupsOf(shares.flat()), groupsOf(wanted));
    assert(shares.every((share, i) => share.every(({ topic }) => subscribers[i].topics.includes(topic))));
    assert.deepEqual(assign(remembering(subscribers, shares)).map(groupsOf), shares.map(groupsOf));
  });
}

holds('uniform leaves no partition with a member that has two more than another of its readers', (subscribers) => {
  const shares = uniform(subscribers);
  for (const share of shares) {
    const rivals = shares.filter((_, i) => share.some(({ topic }) => subscribers[i].topics.includes(topic)));
    assert(rivals.every((rival) => share.length <= rival.length + 1));
  }
});

t.test('uniform moves only what a newcomer needs, and gives it some of each topic', async (t) => {
  const topics = topicsOf([60, 60]);
  const before = uniform(readersOf(topics, 5));
  const after = uniform(remembering(readersOf(topics, 6), before));
  t.same(
    after.map(({ length }) => length),
    [20, 20, 20, 20, 20, 20],
  );
  t.ok(before.every((share, i) => after[i].every((partition) => share.includes(partition))));
  t.equal(after[5].filter(({ topic }) => topic === topics[0]).length, 10);
});

t.test('range splits topics of one size alike, in order of name', async (t) => {
  const shares = range(readersOf(topicsOf([5, 5]), 3).reverse());
  t.same(
    shares.map((share) => share.map(({ index }) => index)),
    [
      [4, 4],
      [2, 3, 2, 3],
      [0, 1, 0, 1],
    ],
  );
});
