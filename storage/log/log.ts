import type { KafkaOffset, RaftOffset } from '../offsets.js';
import type { Entry } from './entry.js';
import type { Install, LogIdentity, LogRead, LogSettings, ReadRequest, TimedOffset, Transfer, Vote } from './types.js';

export type * from './types.js';

/** One Raft group's log. */
export declare class Log {
  readonly identity: LogIdentity;
  readonly term: number;
  readonly vote: Vote | null;
  readonly end: RaftOffset;
  readonly durable: RaftOffset;
  readonly committed: RaftOffset;
  readonly replicableFrom: RaftOffset;
  /** The start of all tiers. */
  readonly kafkaStart: KafkaOffset;
  /** The first offset that this disk holds; at least `kafkaStart`. */
  readonly localStart: KafkaOffset;
  readonly kafkaCommitted: KafkaOffset;
  readonly kafkaEnd: KafkaOffset;
  readonly lastTerm: number;
  readonly pendingBytes: number;
  readonly sizeBytes: number;
  readonly damage: string | null;
  configure(settings: LogSettings): void;
  saveVote(term: number, vote: Vote | null): void;
  /** -1 if unknown. An empty log's `lastTerm` is 0. */
  termAt(offset: RaftOffset): number;
  termStart(offset: RaftOffset): RaftOffset;
  termEnd(term: number): RaftOffset;
  /** The term of the record at a Kafka offset (the last term at the log end), or -1. */
  epochAt(offset: KafkaOffset): number;
  /** OffsetForLeaderEpoch's answer; null where Kafka answers -1, -1. */
  epochEnd(epoch: number): { epoch: number; end: KafkaOffset } | null;
  toKafka(offset: RaftOffset): KafkaOffset;
  appendBatch(batch: Buffer, term: number): Entry;
  appendHidden(type: number, payload: Buffer, term: number): Entry;
  appendReplicated(entry: Buffer): Entry;
  truncate(offset: RaftOffset): void;
  afterFlush(callback: () => void): void;
  commit(offset: RaftOffset): void;
  persistCommit(): Promise<void>;
  pendingEntries(): Iterable<Entry>;
  pendingFrom(offset: RaftOffset, maxBytes: number): Entry[];
  readCommittedEntries(offset: RaftOffset, maxBytes: number): Promise<{ bytes: Buffer; end: RaftOffset } | null>;
  /** Synchronous when the cache holds the batches. The promise rejects with a `DamageError`. */
  read(request: ReadRequest): LogRead | Promise<LogRead>;
  /** The first local record at or after `kafkaStart` whose timestamp is at least `timestamp`. */
  offsetForTime(timestamp: number): Promise<TimedOffset | null>;
  offsetOfMaxTimestamp(): Promise<TimedOffset | null>;
  openTransfer(): Transfer;
  beginInstall(header: Buffer): Install;
  drop(): void;
}
