// `npm run sim`: runs seeded simulations of whole clusters.
import { Command, InvalidArgumentError, Option } from 'commander';
import { FAULTS } from './faults.js';
import { conditionsOf, PLANTED_BUGS } from './planted-bugs.js';
import { Scenario, WORKLOADS } from './scenario.js';

const PROGRESS_SEEDS = 250;

function parseSeeds(text) {
  const [, first, last = first] = /^(\d+)(?:\.\.(\d+))?$/.exec(text) ?? [];
  if (first === undefined || Number(last) < Number(first)) throw new InvalidArgumentError('Give N, or FIRST..LAST.');
  return [Number(first), Number(last)];
}

const options = new Command('npm run sim --')
  .option('--seed <N>', 'run one seed, and print what happens', parseSeeds)
  .option('--seeds <FIRST..LAST>', 'run many, and print the failures', parseSeeds, [1, 100])
  .addOption(
    new Option('--workloads <NAME...>', 'in place of those that the seed picks').choices(Object.keys(WORKLOADS)),
  )
  .addOption(new Option('--faults <NAME...>', 'in place of those that the seed picks').choices(Object.keys(FAULTS)))
  .addOption(new Option('--plant <BUG>', 'break the code first').choices(Object.keys(PLANTED_BUGS)))
  .parse()
  .opts();

let scenario;
// A handler that throws stops a real process. Here it fails the run.
process.on('unhandledRejection', (error) => scenario.fail(error));
const bug = PLANTED_BUGS[options.plant];
bug?.plant();

const [first, last] = options.seed ?? options.seeds;
let failures = 0;
let events = 0;
for (let seed = first; seed <= last; seed++) {
  scenario = new Scenario(seed, { ...(bug && conditionsOf(bug)), ...options, onTrace: options.seed && console.log });
  try {
    await scenario.run();
  } catch (error) {
    failures++;
    if (options.seed) console.log(scenario.cluster.describe().join('\n'));
    console.log(`seed ${seed} failed: ${options.seed ? error.stack : error.message.split('\n')[0]}`);
  }
  events += scenario.cluster.clock.eventCount;
  if (seed % PROGRESS_SEEDS === 0 && seed < last) report(seed);
}
report(last);
process.exitCode = failures === 0 ? 0 : 1;

function report(seed) {
  const cpuSeconds = (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
  console.log(`${failures} of ${seed - first + 1} seeds failed; ${events} events, ${cpuSeconds.toFixed(1)} s of CPU`);
}
