/** `npm run soak`: three nodes under steady, checked load while leaders move, with or without tiering. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { Command, InvalidArgumentError } from 'commander';
import { createTopic } from '../../ipc/client/topics.js';
import { CheckFailed } from '../load/ledger.js';
import { MEBIBYTE, usageOf } from '../measure.js';
import { median } from '../report/results.js';
import type { LocalCluster } from '../targets/local.js';
import { metricOf } from '../targets/metrics.js';
import { millraceTarget } from '../targets/millrace.js';
import { Load, RECORD_BYTES, TOPIC } from './load.js';

const SAMPLE_MS = 5000;
const SAMPLES_PER_LINE = 12;
/** Caches fill and heaps settle in the first minutes, so a shorter run says nothing about leaks. */
const SHORTEST_JUDGED_MINUTES = 10;
const ALLOWED_GROWTH = 1.15;
/** Small, so that the caches are full early and memory can be judged. */
const NODE_FLAGS = [
  '--memory',
  '128MiB',
  '--set',
  'log.retention.check.interval.ms=5000',
  '--set',
  'remote.log.cache.bytes=256MiB',
];
const TIERED = { 'remote.storage.enable': 'true', 'retention.ms': -1, 'local.retention.ms': 15_000 };
const UNTIERED = { 'retention.ms': 120_000 };

interface Options {
  readonly minutes: number;
  readonly rate: number;
  readonly partitions: number;
  readonly shards: number;
  readonly tiering: boolean;
  readonly store?: string;
  readonly dir: string;
}

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

function residentOf({ pids }: LocalCluster): Promise<number[]> {
  return Promise.all(pids.map(async (pid) => Math.round((await usageOf([pid])).residentBytes / MEBIBYTE)));
}

/** Samples of each node's memory in MiB, until the time is up. */
async function watch(cluster: LocalCluster, load: Load, minutes: number): Promise<number[][]> {
  const samples: number[][] = [];
  for (const startMs = performance.now(); load.isRunning;) {
    await sleep(Math.min(SAMPLE_MS, minutes * 60_000));
    cluster.checkAlive();
    const elapsedMinutes = (performance.now() - startMs) / 60_000;
    load.isRunning = elapsedMinutes < minutes;
    if (samples.push(await residentOf(cluster)) % SAMPLES_PER_LINE !== 0 && load.isRunning) continue;
    console.log(
      `${elapsedMinutes.toFixed(1)} min: ${JSON.stringify(load.counts)}; memory ${samples.at(-1)?.join(', ')} MiB`,
    );
  }
  return samples;
}

function judgeMemory(samples: readonly number[][], minutes: number): void {
  const quarter = (index: number, node: number): number =>
    median(
      samples.slice((index * samples.length) >> 2, ((index + 1) * samples.length) >> 2).map((each) => each[node] ?? 0),
    ) ?? 0;
  if (minutes < SHORTEST_JUDGED_MINUTES) {
    console.log(`Memory is judged only in runs of ${SHORTEST_JUDGED_MINUTES} minutes or more.`);
    return;
  }
  for (const node of samples[0]?.keys() ?? []) {
    const [early, late] = [quarter(1, node), quarter(3, node)];
    console.log(`Node ${node}: median memory ${early} MiB in the second quarter, ${late} MiB in the last.`);
    if (late > early * ALLOWED_GROWTH) throw new CheckFailed(`the memory of node ${node} is not flat`);
  }
}

async function soak(options: Options, directory: string): Promise<void> {
  const { minutes, partitions, tiering, shards } = options;
  const store = options.store ?? pathToFileURL(join(directory, 'bucket')).href;
  const flags = [...NODE_FLAGS, ...(tiering ? ['--tiered-storage', store] : [])];
  const cluster = (await millraceTarget({ directory, shards, flags }).start({ nodes: 3 })) as LocalCluster;
  // The cluster's own exit handler has killed the nodes by then.
  process.once('exit', () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  try {
    const settings = { 'segment.bytes': 512 * 1024, ...(tiering ? TIERED : UNTIERED) };
    await createTopic(cluster.client, TOPIC, { partitions, replicas: 3, settings });
    const recordsPerSecond = (options.rate * 1e6) / RECORD_BYTES;
    const load = new Load(cluster.client, { partitions, recordsPerSecond, keepsEverything: tiering });
    const [samples] = await Promise.all([watch(cluster, load, minutes), load.run()]);
    await load.verify();
    const names = [
      'elections_won_total',
      'uploads_total',
      'remote_downloads_total',
      'remote_errors_total',
      'remote_damage_total',
    ];
    for (const name of tiering ? names : names.slice(0, 1)) console.log(`${name}: ${await metricOf(cluster, name)}`);
    judgeMemory(samples, minutes);
    console.log('Passed: no crash, gap, duplicate or wrong byte.');
  } catch (error) {
    // A client's error is often only the echo of a crash.
    cluster.checkAlive();
    throw error;
  }
}

const options = new Command('soak')
  .option('--minutes <number>', 'how long to run', positive, 20)
  .option('--rate <MB/s>', 'how fast to write; readers take four times as much', positive, 2)
  .option('--partitions <count>', 'each with three replicas', positive, 1000)
  .option('--shards <count>', 'for each node', positive, 1)
  .option('--no-tiering', 'use ordinary retention of two minutes')
  .option('--store <url>', 'an unused prefix, which is left as it is afterwards, in place of a temporary directory')
  .option('--dir <directory>', 'where the temporary files go', tmpdir())
  .parse()
  .opts<Options>();

const directory = mkdtempSync(join(options.dir, 'millrace-soak-'));
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
const status = await soak(options, directory).then(
  () => 0,
  (error) => {
    console.error('Failed:', error);
    return 1;
  },
);
// This stops the nodes, and any client that is still retrying after a failure.
process.exit(status);
