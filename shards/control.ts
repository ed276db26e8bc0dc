/** The rare calls between the main thread and a shard's worker, which comlink carries. */

import type { NodeProfile } from '../ipc/cluster/changes.js';
import type { Address } from '../ipc/links/network.js';
import type { TlsMaterial } from '../ipc/links/peer-tls.js';
import type { SiblingRings } from '../ipc/links/tcp.js';
import type { RingEnds } from '../ipc/ring/exchange.js';
import type { BrokerSettings } from '../ipc/settings/broker.js';
import type { Tiering } from '../ipc/store-url.js';
import type { ConsumerLag, ShardStatistics } from './messages/statistics.js';

/** What all shards of a node are told alike. Plain data. */
export interface NodeOptions {
  readonly profile: NodeProfile;
  readonly generation: number;
  readonly dataDirectory: string;
  /** Where shard 0 listens for other nodes. */
  readonly rpc: Address;
  readonly seeds: readonly Address[];
  readonly tls: TlsMaterial | null;
  readonly clusterSecret: string | null;
  readonly settings: BrokerSettings;
  /** For each shard. */
  readonly memoryBytes: number;
  readonly logLevel: string;
  readonly tiering: Tiering | null;
}

export interface ShardOptions extends NodeOptions {
  readonly index: number;
  readonly gatewayRings: RingEnds;
  readonly siblings: SiblingRings;
  readonly ioCounter: SharedArrayBuffer;
}

export interface StartedShard {
  readonly arena: ArrayBufferLike;
  readonly rpcPort: number;
}

/** What a worker offers. */
export interface ShardControl {
  start(options: ShardOptions): Promise<StartedShard>;
  retireOlderGenerations(): Promise<void>;
  renewTls(material: TlsMaterial): void;
  statistics(): Promise<ShardStatistics>;
  consumerLag(): Promise<ConsumerLag[]>;
  retire(): Promise<void>;
  stop(): Promise<void>;
}

/** What the main thread offers. */
export interface HostControl {
  writeLog(line: string): void;
  runTask(name: string, input: unknown): Promise<unknown>;
}
