import type { Logger } from 'pino';
import type { Call } from '../../ipc/calls/declare.js';
import type { Exchange } from '../../ipc/calls/exchange.js';
import type { Handlers } from '../../ipc/calls/handlers.js';
import type { Clock } from '../../ipc/clock.js';
import type { Change, NodeProfile } from '../../ipc/cluster/changes.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import type { AnyType, Decoded, Encodable } from '../../ipc/codec/schema.js';
import type { Address } from '../../ipc/links/network.js';
import type { Peers } from '../../ipc/links/peers.js';
import type { Pool } from '../../ipc/pool.js';
import type { BrokerSettings } from '../../ipc/settings/broker.js';
import type { Disk } from '../../storage/disk/disk.js';
import type { ObjectStore } from '../../storage/objects/object-store.js';
import type { Sizes } from '../../storage/sizes.js';
import type { Store } from '../../storage/store.js';
import type { RemoteTier } from '../archive/remote-tier.js';
import type { Replica } from '../replica/replica.js';
import type { RaftGroups } from './raft-groups.js';
import type { Reporters } from './statistics.js';

/** All that a shard has from outside. A worker thread supplies the real things, and a simulation its own. */
export interface Environment {
  readonly nodeId: number;
  /** Which shard this is, of `count`. */
  readonly index: number;
  readonly count: number;
  /** What this node tells the cluster about itself. */
  readonly profile: NodeProfile;
  /** Higher at every start of the node. */
  readonly generation: number;
  /** The founders, this node among them, or any members of a cluster to join. Empty for a node on its own. */
  readonly seeds: readonly Address[];
  readonly settings: BrokerSettings;
  readonly clock: Clock;
  /** From 0 up to 1. */
  readonly random: () => number;
  readonly logger: Logger;
  readonly disk: Disk;
  readonly sizes: Sizes;
  readonly pool: Pool;
  /** Empty at first. The runtime keeps it current. */
  readonly view: ClusterView;
  readonly gateway: Exchange;
  /** For what the gateway sends. */
  readonly handlers: Handlers;
  /** Already listening. The runtime opens and closes it. */
  readonly peers: Peers;
  /** For what other shards send, of this node or another. */
  readonly peerHandlers: Handlers;
  /** From --tiered-storage and --restore. */
  readonly tiering?: { readonly store: ObjectStore; readonly restore: boolean };
  /** Stops the process. */
  readonly fail: (error: Error) => void;
}

/** What each area's `install` function receives. */
export interface Shard extends Environment {
  /** Not there until recovery has ended: use it from `onStarted` on. */
  readonly store: Store;
  readonly groups: RaftGroups;
  readonly reporters: Reporters;
  /** True once the shard has begun to stop. Timers and loops should end when they see it. */
  readonly isStopping: boolean;
  /** By group, for the replicas of tiered partitions. The archive keeps it. */
  readonly tiers: Map<number, RemoteTier>;
  replica(group: number): Replica | undefined;
  /** Null unless the partition is tiered or still has data in the bucket. */
  remoteTier(group: number): RemoteTier | null;
  /**
   * Sends a call to the shard that is thought to lead `group`, which may be this one, to be handled by its
   * `peerHandlers`. Null if no leader is known, the link closes or time runs out; the outcome is then unknown.
   */
  askLeader<Q extends AnyType, R extends AnyType>(
    group: number,
    call: Call<Q, R>,
    request: Encodable<Q>,
    timeoutMs?: number,
  ): Promise<Decoded<R> | null>;
  /** On shard 0: applies `changes` to its own view and sends them to the gateway and the other shards. */
  publish(changes: readonly Change[]): void;
  /** Runs once the logs are recovered. */
  onStarted(action: () => void): void;
  /** Runs before the store closes. */
  onStop(action: () => void | Promise<void>): void;
  /** Repeats `action` from the start of the shard until it stops. The next interval begins when an action has ended. */
  every(intervalMs: number | (() => number), action: () => void | Promise<void>): void;
}
