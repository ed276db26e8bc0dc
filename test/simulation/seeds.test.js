import t from 'tap';
import { conditionsOf, PLANTED_BUGS } from './planted-bugs.js';
import { Scenario } from './scenario.js';

const FIXED_SEEDS = 12;
/** Any change to the code reshuffles what a seed does, so a bug is searched for, not expected at one seed. */
const MOST_SEEDS_FOR_A_BUG = 300;

t.setTimeout(180_000);

t.test('a fixed set of seeds passes every check', async (t) => {
  for (let seed = 1; seed <= FIXED_SEEDS; seed++) await t.resolves(new Scenario(seed).run(), `seed ${seed}`);
});

t.test('a seed replays exactly', async (t) => {
  const traceOf = async (seed) => {
    const lines = [];
    const scenario = new Scenario(seed, { onTrace: (line) => lines.push(line) });
    await scenario.run();
    const { cluster } = scenario;
    return [...lines, ...cluster.describe(), cluster.clock.eventCount, ...cluster.epochs.keys()].join('\n');
  };
  const first = await traceOf(3);
  t.equal(await traceOf(3), first);
  t.not(await traceOf(4), first);
});

for (const [name, bug] of Object.entries(PLANTED_BUGS)) {
  t.test(`the planted bug "${name}" is found`, async (t) => {
    t.teardown(bug.plant());
    let found;
    for (let seed = 1; seed <= MOST_SEEDS_FOR_A_BUG && found === undefined; seed++) {
      const failure = await new Scenario(seed, conditionsOf(bug)).run().catch((error) => error);
      if (bug.check.test(failure?.check)) found = `seed ${seed}: ${failure.message}`;
    }
    t.ok(found, found);
  });
}
