// npm run fuzz -- [--runs 1000000] [--seed 1] [TARGET...]
import { parseArgs } from 'node:util';
import { fuzz } from './engine.js';
import { TARGETS } from './targets.js';

const options = { runs: { type: 'string', default: '1000000' }, seed: { type: 'string', default: '1' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });

for (const name of positionals.length > 0 ? positionals : Object.keys(TARGETS)) {
  if (!Object.hasOwn(TARGETS, name)) throw new Error(`The targets are ${Object.keys(TARGETS).join(', ')}.`);
  const { accepted, refused } = await fuzz(await TARGETS[name](), {
    runs: Number(values.runs),
    seed: Number(values.seed),
  });
  console.log(`${name}: ${accepted} accepted, ${refused} refused, no fault`);
}
