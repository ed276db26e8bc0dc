import { setTimeout as sleep } from 'node:timers/promises';
import { measureFloor } from './floor/measure.js';
import type { Measurement } from './measure.js';
import { formatNumber } from './report/markdown.js';
import { median, Results } from './report/results.js';
import { type Scenario, Trial, type TrialOptions } from './scenario.js';
import { settleDisk } from './settle.js';
import { LocalCluster } from './targets/local.js';
import type { Cluster, ClusterPlan, Target } from './targets/target.js';

export interface BenchOptions {
  readonly subject: Target;
  readonly peer: Target | null;
  /** Also measures the peer with `flush.messages=1`. */
  readonly peerFlush: boolean;
  readonly floor: boolean;
  readonly directory: string;
  readonly seconds: number;
  readonly runs: number;
  /** Unmeasured load before each scenario. The first scenario on a peer's new cluster gets `peerWarmUpSeconds`. */
  readonly warmUpSeconds: number;
  readonly peerWarmUpSeconds: number;
  readonly maxBytes: number;
  readonly rate?: number;
  readonly onProgress: (line: string, results: Results) => void;
}

interface Column {
  readonly name: string;
  /** Null for the floor, which is no broker. */
  readonly target: Target | null;
  readonly topicSettings?: TrialOptions['topicSettings'];
}

const DEFAULT_RATE = 10_000;
const LONGEST_WARM_UP_TRIAL_SECONDS = 3;
/** For a cluster that someone else runs to remove the files of deleted topics. */
const DELETION_MS = 300;

function columnsOf({ subject, peer, peerFlush, floor }: BenchOptions): Column[] {
  const columns: Column[] = [{ name: subject.name, target: subject }];
  if (peer) columns.push({ name: peer.name, target: peer });
  if (peer && peerFlush) {
    columns.push({ name: `${peer.name}, flushing`, target: peer, topicSettings: { 'flush.messages': 1 } });
  }
  if (floor) columns.push({ name: 'Floor', target: null });
  return columns;
}

function applies({ needs, shape, plan }: Scenario, { target, topicSettings }: Column): boolean {
  if (target === null) return shape !== undefined && (plan?.nodes ?? 1) === 1;
  if (topicSettings !== undefined) return shape !== undefined;
  return needs === undefined || (needs === 'millrace' ? target.kind === 'millrace' : target.kind !== 'remote');
}

function planOf(scenario: Scenario): ClusterPlan {
  return { nodes: 1, ...scenario.plan };
}

/** Runs scenarios on each column in turn, keeping clusters warm for as long as the scenarios ask for the same kind. */
export class Runner {
  private readonly columns: Column[];
  private readonly results: Results;
  private readonly clusters = new Map<Target, Cluster>();
  private trial: Trial | null = null;

  constructor(private readonly options: BenchOptions) {
    this.columns = columnsOf(options);
    const { runs, seconds } = options;
    const method = runs === 1 ? `One run of ${seconds} s.` : `Medians of ${runs} runs of ${seconds} s.`;
    const names = this.columns.map(({ name }) => name);
    this.results = new Results(names, method);
  }

  async run(scenarios: readonly Scenario[]): Promise<Results> {
    let planKey = '';
    for (const scenario of scenarios) {
      const key = JSON.stringify(planOf(scenario));
      if (key !== planKey || scenario.fresh) await this.stopClusters();
      planKey = key;
      await this.compare(scenario);
    }
    await this.stopClusters();
    return this.results;
  }

  /** For an interruption. Clusters that the bench started go with its process; others must be rid of its topics. */
  async abandon(): Promise<void> {
    if (this.trial === null || this.trial.cluster instanceof LocalCluster) return;
    await this.trial.release();
    await this.trial.deleteTopics();
  }

  /** Runs alternate between the columns, so that a slow spell of the machine falls on all of them. */
  private async compare(scenario: Scenario): Promise<void> {
    const columns = new Set(this.columns.filter((column) => applies(scenario, column)));
    const { onProgress, runs } = this.options;
    if (columns.size === 0) onProgress(`${scenario.name}: skipped, as it must start its own brokers`, this.results);
    for (let round = 0; round < runs; round++) {
      for (const column of columns) {
        try {
          const figures = await this.measure(scenario, column, round === 0);
          this.results.add(scenario.name, column.name, figures);
          const [{ name, value, unit }] = figures as [Measurement];
          onProgress(`${scenario.name} on ${column.name}: ${name} ${formatNumber(value)} ${unit}`, this.results);
        } catch (error) {
          const { message } = error as Error;
          columns.delete(column);
          this.results.failures.push({ scenario: scenario.name, column: column.name, message });
          onProgress(`${scenario.name} on ${column.name} failed: ${message}`, this.results);
          await this.stopCluster(column.target);
        }
      }
    }
  }

  private async measure(scenario: Scenario, column: Column, warmUp: boolean): Promise<Measurement[]> {
    const { seconds, maxBytes, directory, warmUpSeconds, peerWarmUpSeconds } = this.options;
    const { target, topicSettings } = column;
    const plan = planOf(scenario);
    const options = { seconds, maxBytes, replicas: plan.nodes, topicSettings, rate: this.openLoopRate(plan) };
    if (target === null) return measureFloor(scenario.shape as NonNullable<Scenario['shape']>, options, directory);

    const known = this.clusters.get(target);
    const cluster = known ?? (await target.start(plan));
    this.clusters.set(target, cluster);
    if (warmUp && !scenario.fresh && topicSettings === undefined) {
      const wanted = known || target !== this.options.peer ? warmUpSeconds : peerWarmUpSeconds;
      const short = { ...options, seconds: Math.min(wanted, LONGEST_WARM_UP_TRIAL_SECONDS) };
      const endMs = performance.now() + wanted * 1000;
      while (performance.now() < endMs) await this.attempt(scenario, cluster, short);
    }
    const figures = await this.attempt(scenario, cluster, options);
    if (scenario.fresh) await this.stopCluster(target);
    return figures;
  }

  private async attempt(scenario: Scenario, cluster: Cluster, options: TrialOptions): Promise<Measurement[]> {
    const trial = new Trial(cluster, options);
    const isLocal = cluster instanceof LocalCluster;
    this.trial = trial;
    let figures: Measurement[];
    try {
      figures = await scenario.run(trial);
    } catch (error) {
      // A broker's own last words say more than a lost connection does.
      if (isLocal) cluster.checkAlive();
      throw error;
    } finally {
      await trial.release();
      if (!isLocal) await trial.deleteTopics();
    }
    if (!scenario.fresh) {
      await trial.deleteTopics();
      await (isLocal ? settleDisk(cluster.directory) : sleep(DELETION_MS));
    }
    return figures;
  }

  /** Half of what the peer reached on small records in this bench, unless a rate was given. */
  private openLoopRate({ nodes }: ClusterPlan): number {
    const row = this.results.find(nodes === 1 ? 'small' : `small:${nodes}`, 'throughput');
    const peak = this.options.peer && median(row?.runs[this.options.peer.name]);
    return this.options.rate ?? (peak ? peak / 2 : DEFAULT_RATE);
  }

  private async stopCluster(target: Target | null): Promise<void> {
    if (target === null) return;
    await this.clusters.get(target)?.stop();
    this.clusters.delete(target);
  }

  private async stopClusters(): Promise<void> {
    for (const target of this.clusters.keys()) await this.stopCluster(target);
  }
}
