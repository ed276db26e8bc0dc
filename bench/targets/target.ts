import type { Client } from '../../ipc/client/client.js';

/** What a scenario needs of the cluster that it runs on. */
export interface ClusterPlan {
  readonly nodes: number;
  readonly tls?: boolean;
  /** Logins and ACLs are on, and the cluster's client is a superuser. */
  readonly authentication?: boolean;
  /** Retention and compaction look for work several times a second. */
  readonly eagerHousekeeping?: boolean;
  /** It has tiered storage, under a new prefix below --store, or in a store of its own that discards records. */
  readonly tiered?: boolean | 'discarding';
  readonly openFilesLimit?: number;
}

export interface Cluster {
  readonly client: Client;
  /** The brokers' processes, for CPU and memory. Empty if they are unknown. */
  readonly pids: readonly number[];
  /** The value of --tiered-storage, if the plan is tiered. */
  readonly store?: string;
  /** The store's process, if the bench started it. */
  readonly storePid?: number;
  stop(): Promise<void>;
}

/** A kind of broker under test. */
export interface Target {
  readonly name: string;
  readonly kind: 'millrace' | 'kafka' | 'remote';
  start(plan: ClusterPlan): Promise<Cluster>;
}
