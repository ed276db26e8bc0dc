import assert from 'node:assert';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, TopicMetadata } from '../ipc/client/client.js';
import type { Connection } from '../ipc/client/connection.js';
import { createTopic, deleteTopic, type TopicPlan } from '../ipc/client/topics.js';
import { growTopic } from '../src/operations/topics.js';
import type { Shape } from './load/shapes.js';
import type { Measurement } from './measure.js';
import { LocalCluster } from './targets/local.js';
import type { Cluster, ClusterPlan } from './targets/target.js';

/** Kafka's controller refuses an operation of more than 10,000 records, and the topic itself is one. */
const MOST_AT_ONCE = 9000;

export interface Scenario {
  readonly name: string;
  readonly summary: string;
  readonly plan?: Partial<ClusterPlan>;
  /** `processes`: brokers that the bench itself started. `millrace`: and they are Millrace. */
  readonly needs?: 'processes' | 'millrace';
  /** It runs once, without a warm-up, on a cluster that nothing else uses. */
  readonly fresh?: boolean;
  /** For plain produce loads, which also run on the floor and on the peer with flushes. */
  readonly shape?: Shape;
  run(trial: Trial): Promise<Measurement[]>;
}

export interface TrialOptions {
  readonly seconds: number;
  /** A load ends early once it has put this much on the brokers' disks, all replicas counted. */
  readonly maxBytes: number;
  readonly replicas: number;
  readonly topicSettings: TopicPlan['settings'];
  /** Records a second, for open loops. */
  readonly rate: number;
}

/** One run of one scenario on one cluster. */
export class Trial {
  private readonly topics: string[] = [];
  private readonly cleanups: (() => unknown)[] = [];

  constructor(
    readonly cluster: Cluster,
    readonly options: TrialOptions,
  ) {}

  get client(): Client {
    return this.cluster.client;
  }

  /** For scenarios that declare `needs`. */
  get local(): LocalCluster {
    assert(this.cluster instanceof LocalCluster);
    return this.cluster;
  }

  /** How many bytes a client may write. */
  get budgetBytes(): number {
    return this.options.maxBytes / this.options.replicas;
  }

  /** A name that nothing else on the cluster has. */
  uniqueName(): string {
    return `millrace-bench-${randomUUID().slice(0, 8)}`;
  }

  /** A new topic, which is deleted after the trial. */
  async topic(partitions: number, settings?: TopicPlan['settings']): Promise<TopicMetadata> {
    const name = this.uniqueName();
    const { replicas, topicSettings } = this.options;
    this.topics.push(name);
    const plan = {
      partitions: Math.min(partitions, MOST_AT_ONCE),
      replicas,
      settings: { ...topicSettings, ...settings },
    };
    const topic = await createTopic(this.client, name, plan);
    if (partitions <= MOST_AT_ONCE) return topic;
    await growTopic(this.client, name, partitions);
    return this.client.retry(() => this.client.topic(name));
  }

  /** A connection of the caller's own to the node that `route` finds, which is closed after the trial. */
  async connect(route: () => Promise<Pick<Connection, 'address'>>): Promise<Connection> {
    const connection = await this.client.connect((await this.client.retry(route)).address);
    this.defer(() => connection.close());
    return connection;
  }

  /** Lets a load reach its pace, and its partitions get their files, before it is measured. */
  leadIn(): Promise<void> {
    return sleep(Math.min(1000, this.options.seconds * 200));
  }

  /** The measured time. */
  duration(): Promise<void> {
    return sleep(this.options.seconds * 1000, undefined, { ref: false });
  }

  /** The measured time of a load. If `counter` has not moved by its end, it lasts until it does or the load ends. */
  async durationOf(counter: () => number, ended: Promise<unknown>): Promise<void> {
    const start = counter();
    const lasts = (wait: Promise<void>): Promise<boolean> =>
      Promise.race([wait.then(() => true), ended.then(() => false)]);
    let isRunning = await lasts(this.duration());
    while (isRunning && counter() === start) isRunning = await lasts(sleep(1));
  }

  /** Runs `cleanup` after the trial, whether it passed or failed. */
  defer(cleanup: () => unknown): void {
    this.cleanups.push(cleanup);
  }

  async release(): Promise<void> {
    for (const cleanup of this.cleanups.splice(0).reverse()) await cleanup();
  }

  async deleteTopics(): Promise<void> {
    for (const name of this.topics.splice(0)) await deleteTopic(this.client, name);
  }
}
