import t from 'tap';
import { campaign } from '#shards/raft/election.js';
import { inSyncVoters } from '#shards/raft/quorum.js';
import { replicate } from '#shards/raft/replication.js';
import { entryTerm } from '#storage/log/entry.js';
import { Group } from './group.js';

t.test('an entry commits once a majority has flushed it, whichever they are', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.slowDisks = new Set([0, 1]);
  group.write(0, 'a');
  group.settle();
  t.same(group.committed(0), []);
  group.slowDisks.delete(1);
  group.settle();
  t.same(group.committed(0), ['a']);
});

t.test('more copies than a majority are awaited when wanted, while that many are in sync', async (t) => {
  const group = new Group(3);
  group.elect(0).wantedCopies = 3;
  group.slowDisks.add(2);
  group.write(0, 'a');
  group.pass(1000);
  t.same(group.committed(0), []);
  group.isolate(2);
  group.pass(25);
  t.same(group.committed(0), ['a']);
});

t.test('the uncommitted writes of an isolated leader are replaced', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.isolate(0, true, false);
  for (const value of ['lost', 'lost too', 'and lost']) group.write(0, value);
  campaign(group.nodes[1]);
  group.settle();
  group.write(1, 'kept');
  group.settle();
  group.isolate(0, false);
  group.pass(500);
  for (const node of [0, 1, 2]) t.same(group.committed(node), ['kept']);
});

t.test('an old append that arrives after newer ones truncates nothing', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.write(0, 'a');
  const old = group.mail.find(({ to }) => to === 1);
  group.write(0, 'b');
  for (const letter of group.mail.splice(0)) group.deliver(letter);
  group.deliver(old);
  t.match(group.nodes[1].log, { end: 3, truncations: 0 });
});

t.test("an older term's entry is not committed by counting its copies", async (t) => {
  const group = new Group(3);
  const leader = group.elect(0);
  group.write(0, 'old');
  group.settle(() => false);
  campaign(leader);
  const withoutNewTerm = ({ message }) => !message.entries?.length || entryTerm(message.entries, 0) === 1;
  group.settle(withoutNewTerm);
  group.pass(150, withoutNewTerm);
  t.same(
    leader.followers.map(({ match }) => match),
    [2, 2],
  );
  t.same(group.committed(0), []);
  group.pass(2000);
  t.same(group.committed(0), ['old']);
});

t.test('lost appends are sent again', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.write(0, 'a');
  group.settle(() => false);
  t.equal(group.pass(500), false);
  t.same(group.committed(2), ['a']);
});

t.test('a follower leaves the set in sync when it lags, and returns when it has caught up', async (t) => {
  const group = new Group(3);
  const leader = group.elect(0);
  const inSync = () => inSyncVoters(leader).map(({ node }) => node);
  leader.maxLagMs = 1000;
  group.slowDisks.add(1);
  group.write(0, 'a');
  group.pass(900);
  t.same(inSync(), [0, 1, 2]);
  group.pass(300);
  t.same(inSync(), [0, 2]);
  group.slowDisks.clear();
  group.settle();
  t.same(inSync(), [0, 1, 2]);
});

t.test('a round is confirmed by a majority, and never for a deposed leader', async (t) => {
  const group = new Group(3);
  const leader = group.elect(0);
  const ask = () => {
    leader.round++;
    replicate(leader);
    group.settle();
    return leader.confirmedRound === leader.round;
  };
  t.ok(ask());
  group.isolate(0, true, false);
  campaign(group.nodes[1]);
  group.settle();
  group.isolate(0, false, false);
  t.notOk(ask());
  t.equal(leader.role, 'follower');
});

t.test('a leader that cannot commit gives up', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.slowDisks = new Set([1, 2]);
  group.write(0, 'a');
  group.pass(11_000);
  t.same(group.leaders, []);
});
