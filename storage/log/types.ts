import type { Warmable } from '../../ipc/warm.js';
import type { KafkaOffset, RaftOffset } from '../offsets.js';
import type { Entry } from './entry.js';

export interface LogIdentity {
  readonly group: number;
  readonly incarnation: number;
  readonly kind: number;
  readonly topic: string;
  readonly topicId: string;
  readonly partition: number;
}

/** For a log whose records from `startOffset` to `endOffset` are in another tier. */
export interface Origin {
  readonly startOffset: KafkaOffset;
  readonly endOffset: KafkaOffset;
  readonly term: number;
}

export interface Vote {
  readonly node: number;
  readonly incarnation: number;
}

/** Whoever keeps state that follows a log: its Raft replica. */
export interface LogOwner extends Partial<Warmable> {
  /** The snapshot at `log.committed`. */
  save(): Buffer;
  /** Takes a snapshot, on recovery or install. Not called for a log that has never had one. */
  restore(state: Buffer): void;
  /** Runs for each entry as it commits, on replay too, after `log.committed` has passed it. */
  apply(entry: Entry): void;
  /** Runs once for each journal commit in which the log had something. */
  onDurable(): void;
  /** Stored bytes failed their checks. Runs once, until an install repairs the log. What recovery finds is only in `damage`. */
  onDamage(message: string): void;
}

export interface LogSettings {
  readonly segmentBytes: number;
  readonly segmentMs: number;
}

export interface ReadRequest {
  /** Between `log.localStart` and `log.kafkaCommitted`. The first batch may begin before it. */
  readonly offset: KafkaOffset;
  /** No batch that begins at or after this offset is returned. */
  readonly end: KafkaOffset;
  readonly maxBytes: number;
  /** Returns the first batch even if it is larger than `maxBytes`. */
  readonly atLeastOne: boolean;
  /** Also lists the aborted transactions that overlap the batches returned. */
  readonly withAborted?: boolean;
  /** Pins its pages under the budget for uploads, and not that for fetches. */
  readonly isUpload?: boolean;
}

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: KafkaOffset;
  /** The offset of the abort marker. */
  readonly lastOffset: KafkaOffset;
  /** No transaction that began below this offset was still open after the marker. */
  readonly lastStableOffset: KafkaOffset;
}

/** Whole batches in pinned pages. Call `release` exactly once. */
export interface LogRead {
  /** Pairs of address and length in `store.arena`. */
  readonly ranges: readonly number[];
  readonly bytes: number;
  /** The offset after the last batch, or the offset asked for if there is none. */
  readonly next: KafkaOffset;
  /** Sorted by first offset. */
  readonly aborted: readonly AbortedTransaction[];
  /** Views of `ranges`, valid until `release`. */
  buffers(): Buffer[];
  release(): void;
}

export interface TimedOffset {
  readonly offset: KafkaOffset;
  readonly timestamp: number;
  readonly term: number;
}

/** A snapshot and the local entries below it, on their way to another replica. */
export interface Transfer {
  readonly header: Buffer;
  readonly offset: RaftOffset;
  /** The next whole entries, at least one; null after the last. Rejects with a `DamageError` if they are damaged. */
  next(maxBytes: number): Promise<Buffer | null>;
  close(): void;
}

/** The receiving end of a `Transfer`. The log commits nothing until it is finished or aborted. */
export interface Install {
  readonly offset: RaftOffset;
  /** The term of the last record that the snapshot covers. */
  readonly term: number;
  /** The disk space that it needs, beside that of the log which it replaces. */
  readonly bytes: number;
  /** Takes what `Transfer.next` gave, in order, and is done with `chunk` on return. Rejects with a DecodeError. */
  write(chunk: Buffer): Promise<void>;
  /** Resolves once the log is durably replaced, or has been dropped. Rejects with a DecodeError if entries are missing. */
  finish(): Promise<void>;
  abort(): void;
}

/** What a read rejects with when stored bytes fail their checks. The log's owner has been told. */
export class DamageError extends Error {
  override readonly name = 'DamageError';

  static at(file: string, position: number, offset: KafkaOffset, reason: string): DamageError {
    return new DamageError(`${file} is damaged at byte ${position}, offset ${offset}: ${reason}`);
  }
}
