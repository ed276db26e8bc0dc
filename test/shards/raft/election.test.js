import t from 'tap';
import { receive } from '#shards/raft/core.js';
import { campaign, startPreVote } from '#shards/raft/election.js';
import { startTransfer } from '#shards/raft/transfer.js';
import { Group, member } from './group.js';

t.test('a group of one leads once its vote is flushed, and not before', async (t) => {
  const group = new Group(1);
  startPreVote(group.nodes[0]);
  t.same(group.leaders, []);
  group.settle();
  t.same(group.leaders, [0]);
});

t.test('a vote is answered only after its flush, and given once in a term', async (t) => {
  const group = new Group(3);
  const request = { kind: 'vote', term: 1, pre: false, end: 0, lastTerm: 0 };
  receive(group.nodes[2], member(0), request);
  receive(group.nodes[2], member(1), request);
  t.same(group.mail, []);
  group.flush(2);
  t.same(
    group.mail.map(({ to, message }) => [to, message.granted]),
    [
      [0, true],
      [1, false],
    ],
  );
});

t.test('a replica with a shorter log cannot win', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.isolate(2);
  group.write(0, 'a');
  group.settle();
  group.isolate(0);
  group.isolate(2, false);
  campaign(group.nodes[2]);
  group.settle();
  t.same(group.leaders, []);
  group.pass(1000);
  t.same(group.leaders, [1]);
  t.same(group.committed(2), ['a']);
});

t.test('a replica that returns from isolation does not disturb the leader', async (t) => {
  const group = new Group(3);
  const { term } = group.elect(0);
  group.isolate(2);
  group.pass(5000);
  group.isolate(2, false);
  startPreVote(group.nodes[2]);
  group.pass(5000);
  t.same([group.leaders, group.nodes.map((raft) => raft.term)], [[0], [term, term, term]]);
});

t.test('closed links depose a leader and elect another on the first tick', async (t) => {
  const group = new Group(5);
  group.elect(0);
  group.isolate(0);
  t.same(group.leaders, []);
  group.pass(25);
  t.same(group.leaders, [1]);
});

t.test('a settled group sleeps', async (t) => {
  const group = new Group(3);
  group.elect(0);
  group.write(0, 'a');
  t.equal(group.pass(100), false);
  t.same(group.committed(1), ['a']);
});

t.test('a transfer waits until everything accepted is committed and on the successor', async (t) => {
  const group = new Group(3);
  const leader = group.elect(0);
  group.slowDisks.add(2);
  group.write(0, 'a');
  t.ok(startTransfer(leader, ({ node }) => node === 2));
  group.settle();
  t.same(group.leaders, [0]);
  group.slowDisks.clear();
  group.settle();
  t.same([group.leaders, group.committed(0)], [[2], ['a']]);
});

t.test('a transfer to a replica that never catches up is given up', async (t) => {
  const group = new Group(3);
  const leader = group.elect(0);
  group.slowDisks.add(2);
  group.write(0, 'a');
  startTransfer(leader, ({ node }) => node === 2);
  group.pass(3000);
  t.same([group.leaders, leader.transfer], [[0], null]);
});
