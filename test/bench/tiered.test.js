import t from 'tap';
import { commandLine } from '../support/process.js';

t.test('tiered produce is measured on a store that discards, to the end of its uploads', async (t) => {
  const flags = '--seconds 0.1 --warm-up 0 --shards 1 --json';
  const run = await commandLine({})(`bench tiered-discard ${flags}`, { cwd: t.testdir() });
  t.equal(run.status, 0, run.stderr);
  const figures = Object.fromEntries(JSON.parse(run.stdout).rows.map(({ name, runs }) => [name, runs.Millrace[0]]));
  t.ok(figures.acknowledged > 0 && figures.throughput <= figures.acknowledged);
  t.ok(figures['store CPU'] >= 0);
});
