import t from 'tap';
import { steer } from '#shards/raft/reconfiguration.js';
import { Group, member } from './group.js';

const nodesOf = (members) => members.map(({ node }) => node).join('');

/** Steers until nothing changes, and returns each membership that was passed as "voters+learners". */
function drive(group, wanted, revision) {
  const steps = [];
  for (let turn = 0; turn < 20; turn++) {
    for (const raft of group.nodes) steer(raft, { learners: [], ...wanted }, revision);
    group.pass(100);
    const { voters, learners } = group.nodes[group.leaders[0]].membership;
    const step = `${nodesOf(voters)}+${nodesOf(learners)}`;
    if (step !== steps.at(-1)) steps.push(step);
  }
  return steps;
}

t.test('a group moves to new nodes one voter at a time, with its data', async (t) => {
  const group = new Group(3, 6);
  group.elect(0);
  group.write(0, 'a');
  group.settle();
  const steps = drive(group, { voters: [3, 4, 5].map((node) => member(node, 1)) }, 1);
  t.same(steps, ['012+345', '0123+45', '01234+5', '012345+', '02345+', '0345+', '345+']);
  t.same(group.committed(5), ['a']);
  t.equal(group.nodes[group.leaders[0]].appliedMembership.fulfilled, 1);
});

t.test('a learner that cannot be reached is not promoted, and no voter leaves for it', async (t) => {
  const group = new Group(3, 4);
  const leader = group.elect(0);
  group.isolate(3);
  t.same(drive(group, { voters: [member(0), member(1), member(3, 1)] }, 1), ['012+3']);
  t.equal(leader.appliedMembership.fulfilled, 0);
});

t.test('a live voter is not removed if the rest could not commit', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.isolate(1);
  t.same(drive(group, { voters: [member(0), member(1)] }, 1), ['012+']);
});

t.test('a voter can become a learner', async (t) => {
  const group = new Group(3);
  group.elect(0);
  t.same(drive(group, { voters: [member(0), member(1)], learners: [member(2)] }, 1), ['01+2']);
});

t.test('a second change waits for the first to commit', async (t) => {
  const group = new Group(3);
  const leader = group.elect(0);
  const wanted = { voters: [member(0)], learners: [] };
  steer(leader, wanted, 1);
  steer(leader, wanted, 1);
  t.equal(leader.membership.voters.length, 2);
});

t.test('an older revision changes nothing', async (t) => {
  const group = new Group(3);
  group.elect(0);
  drive(group, { voters: [0, 1, 2].map((node) => member(node)) }, 2);
  t.same(drive(group, { voters: [member(0)] }, 1), ['012+']);
});
