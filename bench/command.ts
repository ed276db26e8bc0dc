import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { toChart } from './report/chart.js';
import { toMarkdown } from './report/markdown.js';
import type { Results } from './report/results.js';
import { Runner } from './runner.js';
import { SCENARIOS, SETS, selectScenarios } from './scenarios/index.js';
import { kafkaTarget } from './targets/kafka.js';
import { millraceTarget } from './targets/millrace.js';
import { remoteTarget } from './targets/remote.js';
import type { Target } from './targets/target.js';

interface Flags {
  readonly bootstrap?: string;
  readonly pids?: number[];
  readonly shards?: number;
  readonly brokerFlag?: string[];
  readonly kafka?: string;
  readonly peer?: string;
  readonly peerPids?: number[];
  readonly peerFlush?: boolean;
  readonly floor?: boolean;
  readonly seconds: number;
  readonly runs: number;
  readonly warmUp: number;
  readonly peerWarmUp: number;
  readonly rate?: number;
  readonly maxGib: number;
  readonly dir: string;
  readonly store?: string;
  readonly output?: string;
  readonly json?: boolean;
}

function numeric(expected: string, isValid: (value: number) => boolean): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? Number.NaN : Number(text);
    if (!Number.isFinite(value) || !isValid(value)) throw new InvalidArgumentError(`It must be ${expected}.`);
    return value;
  };
}

const positive = numeric('a number above 0', (value) => value > 0);
const notNegative = numeric('a number, 0 or more', (value) => value >= 0);
const count = numeric('a whole number above 0', (value) => Number.isInteger(value) && value > 0);
const counts = (text: string): number[] => text.split(',').map(count);
const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];

function catalogue(): string {
  const entry = (name: string, text: string): string => `  ${name.padEnd(22)}${text}`;
  return [
    '\nScenarios (NAME:3 runs one with three replicas):',
    ...SCENARIOS.map(({ name, summary }) => entry(name, summary)),
    '\nSets:',
    ...Object.entries(SETS).map(([name, members]) => entry(name, members.join(' '))),
    '\nExamples:',
    '  millrace bench',
    '  millrace bench bulk:3 failover-kill --seconds 10',
    '  millrace bench core reads --kafka ~/kafka_2.13-3.8.1 --peer-flush --floor --runs 3 --output results',
    '  millrace bench small --bootstrap 127.0.0.1:9092 --pids 4242',
  ].join('\n');
}

function peerOf({ kafka, peer, peerPids = [], dir }: Flags): Target | null {
  if (kafka !== undefined) return kafkaTarget(kafka, dir);
  return peer === undefined ? null : remoteTarget('Peer', { bootstrap: peer }, peerPids);
}

function save(results: Results, directory: string): void {
  writeFileSync(join(directory, 'results.md'), toMarkdown(results));
  writeFileSync(join(directory, 'results.json'), `${JSON.stringify(results, null, 2)}\n`);
  writeFileSync(join(directory, 'results.svg'), toChart(results));
}

async function bench(names: string[], flags: Flags, command: Command): Promise<void> {
  const { bootstrap, pids = [], shards, brokerFlag = [], dir: directory, output } = flags;
  const scenarios = selectScenarios(names);
  const peer = peerOf(flags);
  if (flags.peerFlush && peer === null) command.error('error: --peer-flush needs --kafka or --peer');
  if (output !== undefined) mkdirSync(output, { recursive: true });
  const runner = new Runner({
    subject:
      bootstrap === undefined
        ? millraceTarget({ directory, shards, flags: brokerFlag, store: flags.store })
        : remoteTarget('Broker', { bootstrap }, pids),
    peer,
    peerFlush: flags.peerFlush ?? false,
    floor: flags.floor ?? false,
    directory,
    seconds: flags.seconds,
    runs: flags.runs,
    warmUpSeconds: flags.warmUp,
    peerWarmUpSeconds: flags.peerWarmUp,
    maxBytes: flags.maxGib * 2 ** 30,
    rate: flags.rate,
    onProgress(line, results) {
      process.stderr.write(`${line}\n`);
      if (output !== undefined) save(results, output);
    },
  });
  for (const [signal, status] of Object.entries({ SIGHUP: 129, SIGINT: 130, SIGTERM: 143 })) {
    process.once(signal, () => runner.abandon().finally(() => process.exit(status)));
  }
  const results = await runner.run(scenarios);
  process.stdout.write(flags.json ? `${JSON.stringify(results)}\n` : toMarkdown(results));
  if (results.failures.length > 0 || results.rows.length === 0) process.exitCode = 1;
}

export function define(command: Command): void {
  command
    .argument('[scenarios...]', 'scenarios and sets, listed below', ['core'])
    .option('--bootstrap <address>', 'measure this running cluster in place of a Millrace started here')
    .option('--pids <list>', "its brokers' process ids, for CPU and memory", counts)
    .addOption(new Option('--shards <count>', 'of each Millrace node').argParser(count).conflicts('bootstrap'))
    .addOption(
      new Option('--broker-flag <flag>', 'for millrace start, as in --broker-flag=--memory=256MiB; repeatable')
        .argParser(collect)
        .conflicts('bootstrap'),
    )
    .addOption(new Option('--kafka <folder>', 'compare with this Apache Kafka 3.x, started here').conflicts('peer'))
    .option('--peer <address>', 'compare with this running cluster')
    .option('--peer-pids <list>', "its brokers' process ids", counts)
    .option('--peer-flush', 'also measure the peer with flush.messages=1')
    .option('--floor', 'also measure a bare copy from socket to flushed file')
    .option('--seconds <seconds>', 'of each run', positive, 3)
    .option('--runs <count>', 'of each scenario; the median is shown', count, 1)
    .option('--warm-up <seconds>', 'before each scenario', notNegative, 2)
    .option('--peer-warm-up <seconds>', "before a peer's first scenario, for a JVM to compile", notNegative, 20)
    .option('--rate <records>', "a second, in open loops (default: half the peer's small, else 10000)", positive)
    .option('--max-gib <size>', 'a run ends early once it has stored this much', positive, 8)
    .option('--dir <folder>', 'where started brokers keep their data, which is deleted', '.')
    .option('--store <url>', 's3://BUCKET/PREFIX for the tiered scenarios, reached through the AWS_* variables')
    .option('--output <folder>', 'write results.md, results.json and results.svg here')
    .option('--json', 'print JSON in place of the table')
    .addHelpText('after', catalogue)
    .action(bench);
}
