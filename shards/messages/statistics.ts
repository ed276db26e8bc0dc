/** What a shard says about itself when it is asked. Counts run from the start of the node. */
import type { HistogramData } from '../../ipc/histogram.js';

export interface ArchiveStatistics {
  readonly uploads: number;
  readonly uploadedBytes: number;
  readonly removals: number;
  /** Proposals that were refused, because the manifest had changed under them. */
  readonly lostRaces: number;
  readonly reads: number;
  readonly diskHits: number;
  readonly chunkDownloads: number;
  readonly downloadedBytes: number;
  readonly storeErrors: number;
  readonly damagedObjects: number;
  readonly diskCacheBytes: number;
  /** The last three are of the partitions that the shard leads. */
  readonly remoteBytes: number;
  readonly waitingBytes: number;
  readonly longestWaitMs: number;
}

/** Records between a group's committed offsets and the ends of a topic's partitions. */
export interface ConsumerLag {
  readonly groupId: string;
  readonly topic: string;
  readonly records: number;
}

export interface LoopUse {
  readonly activeMs: number;
  readonly idleMs: number;
}

export interface ShardStatistics {
  readonly loop: LoopUse;
  /** Committed as leader. */
  readonly writtenRecords: number;
  readonly writtenBytes: number;
  readonly flushMicroseconds: HistogramData;
  readonly flushBytes: HistogramData;
  readonly placedBytes: number;
  readonly checkpoints: number;
  readonly cacheHits: number;
  readonly cacheMisses: number;
  readonly cacheUsedBytes: number;
  readonly electionsWon: number;
  readonly replicas: number;
  readonly leaders: number;
  readonly damagedReplicas: number;
  readonly logBytes: number;
  readonly disk: { readonly totalBytes: number; readonly freeBytes: number; readonly isFull: boolean };
  /** Null without --tiered-storage. */
  readonly archive: ArchiveStatistics | null;
}

/** Bytes sent and not yet read. */
export interface RingDepths {
  readonly requestRingBytes: number;
  readonly replyRingBytes: number;
}
