import t from 'tap';
import { buildBatch } from '#ipc/records/build.js';
import { MAX_PRODUCERS, Producers } from '#shards/partition/producers.js';

t.test('new producers count toward the limit from the moment that they are appended', async (t) => {
  const applied = new Map(Array.from({ length: MAX_PRODUCERS - 1 }, (_, id) => [id + 1, {}]));
  const producers = new Producers({ state: { producers: applied } }, { now: () => 0 });
  const batch = buildBatch({
    records: [{ value: 'v' }],
    timestamp: 0,
    producerId: 0,
    producerEpoch: 0,
    baseSequence: 0,
  });
  const wasFull = producers.isFull;
  producers.onAppended(undefined, batch, 0);
  t.same([wasFull, producers.isFull], [false, true]);
  producers.dropPending();
  t.equal(producers.isFull, false);
});
