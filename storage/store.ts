import type { Clock } from '../ipc/clock.js';
import type { Disk } from './disk/disk.js';
import type { Log, LogIdentity, LogOwner } from './log/log.js';
import type { Sizes } from './sizes.js';

export interface StoreOptions {
  readonly disk: Disk;
  readonly clock: Clock;
  readonly logger: { warn(message: string): void; info(message: string): void };
  /** A UUID in base64url, fixed for the life of the data directory. */
  readonly directoryId: string;
  /** Higher at every start of the node, and the same on all its shards. */
  readonly generation: number;
  readonly shard: number;
  readonly shardCount: number;
  readonly sizes: Sizes;
  /** Called for each recovered log, before its snapshot is restored and its entries are replayed. */
  adopt(log: Log): LogOwner;
  /** A write or flush failed. It must stop the process. */
  onFailure(error: Error): void;
}

/** All the logs of one shard. */
export declare class Store {
  static open(options: StoreOptions): Promise<Store>;
  /** By group. */
  readonly logs: ReadonlyMap<number, Log>;
  /** The cache's memory, which the ranges of a `LogRead` address. On a real disk it is shared, at offset 0. */
  readonly arena: Buffer;
  readonly stalledMs: number;
  readonly isFull: boolean;
  readonly isBacklogged: boolean;
  create(identity: LogIdentity, adopt: (log: Log) => LogOwner): Log;
  /** Call on one shard, once every shard's store has opened. */
  retireOlderGenerations(): Promise<void>;
  close(): Promise<void>;
}
