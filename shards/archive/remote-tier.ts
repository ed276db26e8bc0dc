/** All that the rest of a shard knows of the bucket. */
import type { KafkaOffset } from '../../storage/offsets.js';

export interface AbortedRange {
  readonly producerId: number;
  readonly firstOffset: KafkaOffset;
  /** The offset of the abort marker. */
  readonly lastOffset: KafkaOffset;
}

export interface RemoteBatches {
  /**
   * Whole batches, all below the last stable offset; the first may exceed the limit. They lie in pages that stay
   * pinned until this turn of the loop ends. None if compaction left nothing between the offset and `endOffset`, where
   * the reader then goes on.
   */
  readonly pieces: readonly Buffer[];
  readonly bytes: number;
  readonly endOffset: KafkaOffset;
  /** Every aborted transaction that overlaps the batches, sorted by first offset. */
  readonly aborted: readonly AbortedRange[];
}

export interface TimedOffset {
  readonly offset: KafkaOffset;
  readonly timestamp: number;
  readonly leaderEpoch: number;
}

export interface EpochEnd {
  /** The highest archived epoch that is not above the one asked for, or that one if all are above it. */
  readonly epoch: number;
  /** Where the next higher epoch begins, or null if that is not in the bucket. */
  readonly endOffset: KafkaOffset | null;
}

/** The store is down, busy or damaged, and the cause has been logged. Clients get a retriable error. */
export type Unavailable = 'unavailable';

/** The archived part of one partition, by its committed manifest. No method rejects. */
export interface RemoteTier {
  /** It follows the log's start, a little later. */
  readonly startOffset: KafkaOffset;
  /** Local data below this may be evicted. */
  readonly endOffset: KafkaOffset;
  readonly bytes: number;
  /** For an offset below `endOffset`. If retention passes it meanwhile, the answer is `unavailable` or its data. */
  read(offset: KafkaOffset, maxBytes: number): Promise<RemoteBatches | Unavailable>;
  /** The first record at or after `from` whose time is at least `timestamp`. */
  offsetForTime(timestamp: number, from: KafkaOffset): Promise<TimedOffset | null | Unavailable>;
  /** The first record with the highest time, at or after `from`. */
  offsetOfMaxTime(from: KafkaOffset): Promise<TimedOffset | null | Unavailable>;
  endOfEpoch(epoch: number): Promise<EpochEnd | Unavailable>;
}
