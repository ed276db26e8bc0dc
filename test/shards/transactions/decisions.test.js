import t from 'tap';
import { end, init, NEEDS_ID } from '#shards/transactions/decisions.js';
import { Phase } from '#shards/transactions/state.js';

const identity = { transactionalId: 'id', producerId: 7, producerEpoch: 0x7ffe };
const exhausted = { ...identity, previous: null, phase: Phase.ongoing, groups: [1], marker: null };
const withId = { nowMs: 0, freshId: 8 };

t.test('a commit in the last epoch fences the old id and hands out a new one, to its retry too', async (t) => {
  const request = { ...identity, commit: true, raisesEpoch: true };
  t.equal(end(exhausted, request, { nowMs: 0, freshId: null }), NEEDS_ID);
  const { command, answer } = end(exhausted, request, withId);
  t.same(answer, { producerId: 8, producerEpoch: 0 });
  t.same(command.transaction.marker, { producerId: 7, producerEpoch: 0x7fff });
  t.same(end(command.transaction, request, withId), { answer });
});

t.test('a producer that resumes in the last epoch gets a new id, and the same one when it retries', async (t) => {
  const request = { ...identity, timeoutMs: 1000 };
  const { command, answer } = init({ ...exhausted, phase: Phase.completeCommit }, request, withId);
  t.same(answer, { producerId: 8, producerEpoch: 0 });
  t.same(init(command.transaction, request, { nowMs: 0, freshId: 9 }).answer, answer);
});
