import t from 'tap';
import { Faults } from '#shards/archive/faults.js';
import { ObjectDamage } from '#shards/archive/stored.js';

t.test('reads that keep failing on one object wait for one confirmation of the leader', async (t) => {
  const faults = new Faults({ peerHandlers: { onNotice() {} }, isStopping: true });
  const rounds = [];
  const leader = { confirmLeadership: () => new Promise((resolve) => rounds.push(resolve)) };
  const fail = (key) => faults.reportUnlessExpired(new ObjectDamage(key, 'is missing'), leader, () => true);
  for (const key of ['a', 'a', 'b', 'a']) fail(key);
  t.equal(rounds.length, 2);

  rounds[0](false);
  await rounds[1](true);
  t.equal(faults.counts.damagedObjects, 1);
  fail('a');
  t.equal(rounds.length, 3, 'a later failure asks again');
});
