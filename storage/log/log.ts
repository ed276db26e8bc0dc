import assert from 'node:assert';
import { EMPTY } from '../../ipc/codec/bytes.js';
import { RecordKind } from '../journal/format.js';
import { earlier, type KafkaOffset, later, type RaftOffset } from '../offsets.js';
import { type Segment, whilePinned } from '../segments/segment.js';
import { Installation } from './install.js';
import { RaftLog } from './raft-log.js';
import { abortedBetween, readBatches } from './reads.js';
import { type Snapshot, segmentBytesCodec, stateCodec } from './state.js';
import { offsetForTime, offsetOfMaxTimestamp } from './time-queries.js';
import { openTransfer, readEntries } from './transfer.js';
import {
  type AbortedTransaction,
  DamageError,
  type Install,
  type LogRead,
  type LogSettings,
  type ReadRequest,
  type TimedOffset,
  type Transfer,
} from './types.js';
import { Watermark } from './watermark.js';

export type * from './types.js';

const SETTLED = Promise.resolve();

/** One Raft group's log: `RaftLog`, and all that reads, saves and replaces its committed part. */
export class Log extends RaftLog {
  private saving = SETTLED;
  private install: Install | null = null;

  /** The start of all tiers. */
  get kafkaStart(): KafkaOffset {
    return this.history.kafkaStart;
  }

  /** The first offset that this disk holds; at least `kafkaStart`. */
  get localStart(): KafkaOffset {
    return this.history.localStart;
  }

  get kafkaCommitted(): KafkaOffset {
    return this.history.kafka;
  }

  /** The later of the local start and the compaction point. */
  get replicableFrom(): RaftOffset {
    return this.history.replicableFrom;
  }

  get segments(): readonly Segment[] {
    return this.history.segments;
  }

  get sizeBytes(): number {
    return this.segments.reduce((sum, { size }) => sum + size, 0);
  }

  /** The end of the last sealed segment, or the local start if there is none. */
  get sealedEnd(): KafkaOffset {
    return later(this.localStart, this.history.active?.base.kafka ?? this.kafkaCommitted);
  }

  configure(settings: LogSettings): void {
    const isNewSize = settings.segmentBytes !== this.history.settings.segmentBytes;
    if (isNewSize) this.record(RecordKind.segmentBytes, segmentBytesCodec.encode(settings.segmentBytes));
    this.history.settings = settings;
  }

  /** Roughly how many local bytes lie at or after `offset`. */
  bytesFrom(offset: KafkaOffset): number {
    return this.segments.reduce((sum, { base, kafka, size }) => {
      return kafka <= offset ? sum : sum + Math.ceil(size * Math.min(1, (kafka - offset) / (kafka - base.kafka)));
    }, 0);
  }

  /** The term of the record at a Kafka offset (the last term at the log end), or -1. */
  epochAt(offset: KafkaOffset): number {
    return this.terms.epochAt(offset);
  }

  /** OffsetForLeaderEpoch's answer; null where Kafka answers -1, -1. */
  epochEnd(epoch: number): { epoch: number; end: KafkaOffset } | null {
    return this.terms.epochEnd(epoch, this.kafkaStart, this.kafkaCommitted);
  }

  /**
   * Synchronous when the cache holds the batches. The promise rejects with a `DamageError`. While fetches pin their
   * whole share of the cache, a read comes back short or empty.
   */
  read(request: ReadRequest): LogRead | Promise<LogRead> {
    try {
      const read = readBatches(this.history, this.context.cache, request);
      if (!(read instanceof Promise)) {
        if (read.bytes > 0) this.context.statistics.cacheHits++;
        return read;
      }
      this.context.statistics.cacheMisses++;
      return this.guard(read);
    } catch (error) {
      return this.guard(Promise.reject(error));
    }
  }

  /** The aborted transactions that overlap the local offsets from `from` up to `to`, by first offset. */
  abortedBetween(from: KafkaOffset, to: KafkaOffset): Promise<AbortedTransaction[]> {
    const ground = this.segments.slice(Math.max(0, this.history.find(from)));
    return this.guard(whilePinned(ground, () => abortedBetween(ground, from, to)));
  }

  /** The first record at or after `localStart` whose time is at least `timestamp`. */
  offsetForTime(timestamp: number): Promise<TimedOffset | null> {
    return this.guard(offsetForTime(this.history, timestamp));
  }

  offsetOfMaxTimestamp(): Promise<TimedOffset | null> {
    return this.guard(offsetOfMaxTimestamp(this.history));
  }

  /** At least one entry. Null if `offset` is below `replicableFrom`, or what follows it is damaged. */
  async readCommittedEntries(offset: RaftOffset, maxBytes: number): Promise<{ bytes: Buffer; end: RaftOffset } | null> {
    assert(offset < this.committed);
    if (offset < this.replicableFrom || this.dropped) return null;
    return this.guard(readEntries(this.history, offset, maxBytes)).catch((error) => {
      if (error instanceof DamageError) return null;
      throw error;
    });
  }

  openTransfer(): Transfer {
    return openTransfer(this.history, this.snapshot(this.owner.save()), (read) => this.guard(read));
  }

  /** Throws a DecodeError if `header` is malformed. */
  beginInstall(header: Buffer): Install {
    const install = new Installation(this.context, header, {
      group: this.group,
      replace: (snapshot, segments) => this.inTurn(() => this.replaceHistory(snapshot, segments)),
      onEnd: () => {
        if (this.install === install) this.install = null;
        this.commitHolds--;
        this.applyCommitted();
      },
    });
    this.commitHolds++;
    this.install?.abort();
    this.install = install;
    return install;
  }

  /** Hides the records below `offset`. It is not journalled: call it when applying a committed entry. */
  raiseStart(offset: KafkaOffset): void {
    this.history.kafkaStart = later(this.kafkaStart, earlier(offset, this.kafkaCommitted));
  }

  /**
   * Puts `added` in the place of `removed`, which are consecutive sealed segments of this log, and deletes those once
   * a state without them is durable. `added` cover the same offsets, or are none if `removed` come first.
   */
  async replaceSegments(removed: readonly Segment[], added: readonly Segment[]): Promise<void> {
    const { history } = this;
    const at = history.segments.indexOf(removed[0] as Segment);
    assert(removed.every((segment, index) => segment.sealed && history.segments[at + index] === segment));
    assert(at === 0 || added.length > 0);
    history.setSegments(history.segments.toSpliced(at, removed.length, ...added));
    this.translator.trim(history.replicableFrom);
    this.terms.trim({ raft: history.replicableFrom, kafka: history.kafkaStart });
    await this.checkpoint();
    await this.discardAfterFlush(removed);
  }

  /** Records a state from which recovery can start. It counts once the journal has been flushed. */
  checkpoint(): Promise<void> {
    return this.inTurn(async () => {
      if (this.dropped) return;
      const { segments } = this;
      for (const segment of segments) if (!segment.file.isFlushed) this.context.indexes.saveIfWorthwhile(segment);
      const unflushed = segments.filter(({ file }) => !file.isFlushed);
      const listed = segments.at(-1)?.file.writableEnd ? segments.at(-1) : undefined;
      this.record(unflushed.length === 0 ? RecordKind.state : RecordKind.draft, this.encodeState(this.owner.save()));
      if (unflushed.length > 0) {
        // Rule 3: the state counts only when all that it describes has been flushed.
        await flushAll(unflushed);
        if (!this.dropped) this.record(RecordKind.confirm, EMPTY);
      }
      if (listed) listed.listing = 'listed';
    });
  }

  /** Deletes the log. Reads that have begun still finish. */
  drop(): void {
    const { segments } = this;
    this.record(RecordKind.drop, EMPTY);
    this.dropped = true;
    this.pending.truncate(0);
    this.install?.abort();
    this.history.setSegments([]);
    this.context.forget(this.group);
    this.context.background.run(this.discardAfterFlush(segments));
  }

  /** Tells the owner if `read` meets damage. */
  async guard<T>(read: Promise<T>): Promise<T> {
    const { history } = this;
    try {
      return await read;
    } catch (error) {
      if (error instanceof DamageError && this.damage === null && history === this.history && !this.dropped) {
        this.damage = error.message;
        this.owner.onDamage(error.message);
      }
      throw error;
    }
  }

  /** States of one log never overlap, so that a `confirm` record needs no name for its draft. */
  private inTurn(action: () => Promise<void>): Promise<void> {
    this.saving = this.saving.then(action);
    return this.saving;
  }

  private async discardAfterFlush(segments: readonly Segment[]): Promise<void> {
    await this.context.journal.flushed();
    for (const segment of segments) segment.discard();
  }

  private async replaceHistory(snapshot: Snapshot, segments: Segment[]): Promise<void> {
    await flushAll(segments);
    if (this.dropped) return this.discardAfterFlush(segments);
    const replaced = this.segments;
    this.resetTo(snapshot, segments);
    this.damage = null;
    // Rule 3: segments, terms and state machines change in one record.
    Watermark.note(this, this.record(RecordKind.state, this.encodeState(snapshot.owner)), this.end);
    this.owner.restore(snapshot.owner as Buffer);
    await this.discardAfterFlush(replaced);
  }

  private snapshot(owner: Buffer | null): Snapshot {
    const { committed, kafkaStart } = this;
    const segments = this.segments.map((segment) => segment.state());
    const terms = this.terms.before(committed);
    return { committed, kafkaStart, terms, hidden: this.translator.before(committed), segments, owner };
  }

  private encodeState(owner: Buffer | null): Buffer {
    const { identity, term, vote } = this;
    const { segmentBytes } = this.history.settings;
    const pending = this.pending.all().map(({ bytes }) => bytes);
    return stateCodec.encode({
      identity,
      ballot: { term, vote },
      snapshot: this.snapshot(owner),
      pending,
      segmentBytes,
    });
  }
}

/** Flushes `segments` as far as they reach at this moment. */
async function flushAll(segments: readonly Segment[]): Promise<void> {
  await whilePinned(segments, () => Promise.all(segments.map(({ file }) => file.flush(file.writableEnd))));
}
