import assert from 'node:assert';
import { EMPTY } from '../../ipc/codec/bytes.js';
import { OperatorError } from '../../ipc/errors.js';
import { stampBatch } from '../../ipc/records/batch.js';
import type { Context } from '../context.js';
import { RecordKind } from '../journal/format.js';
import type { Commit } from '../journal/journal.js';
import type { FollowedPointer } from '../journal/pointer.js';
import { RESTORE_ADVICE } from '../journal/reader.js';
import type { Slab } from '../journal/staging.js';
import { advance, type KafkaOffset, later, RAFT_ZERO, type RaftOffset } from '../offsets.js';
import { Segment } from '../segments/segment.js';
import { DATA_TYPE, type Entry, entryKafkaOffset, hiddenEntry } from './entry.js';
import { Flaws } from './flaws.js';
import { History } from './history.js';
import { PendingEntry, PendingList } from './pending.js';
import { abandonTruncated, type PlacingLog, place, replayPlacement } from './placing.js';
import { ballotCodec, type LogState, type Snapshot, segmentBytesCodec, truncationCodec } from './state.js';
import { Terms } from './terms.js';
import { Translator } from './translator.js';
import type { LogIdentity, LogOwner, Vote } from './types.js';
import { type Watched, Watermark } from './watermark.js';

/** The half of a log that Raft drives: votes, appends, truncation and commitment, all kept in the journal. */
export abstract class RaftLog implements PlacingLog, Watched {
  readonly identity: LogIdentity;
  readonly group: number;
  term: number;
  vote: Vote | null;
  end: RaftOffset;
  kafkaEnd: KafkaOffset;
  durable: RaftOffset;
  /** Known to be committed. `committed` lags it while the cache is congested or a snapshot is arriving. */
  commitTarget: RaftOffset;
  history: History;
  dropped = false;
  /** What failed its checks, until an install repairs it. */
  damage: string | null = null;
  /** Set by the store, as soon as the log exists. */
  owner!: LogOwner;
  protected terms: Terms;
  protected translator: Translator;
  readonly pending = new PendingList();
  lastMark: Watermark | null = null;
  /** While it is above zero, nothing is applied. */
  protected commitHolds = 0;
  /** Null unless replay is under way and has met a pointer. */
  private flaws: Flaws | null = null;

  constructor(
    readonly context: Context,
    { identity, ballot, snapshot, pending, segmentBytes }: LogState,
  ) {
    this.identity = identity;
    this.group = identity.group;
    this.term = ballot.term;
    this.vote = ballot.vote;
    this.terms = new Terms(snapshot.terms);
    this.translator = new Translator(snapshot.hidden);
    const segments = snapshot.segments.map((state) => new Segment(context, state));
    this.history = this.historyOf(snapshot, segments);
    this.useSegmentBytes(segmentBytes);
    this.end = this.committed;
    this.kafkaEnd = this.history.kafka;
    this.commitTarget = this.committed;
    for (const bytes of pending) this.accept(bytes, null);
    this.durable = this.end;
  }

  get committed(): RaftOffset {
    return this.history.raft;
  }

  /** 0 for an empty log. */
  get lastTerm(): number {
    return this.terms.last;
  }

  get pendingBytes(): number {
    return this.pending.bytes;
  }

  /** The term of the record at `offset`, or -1 if it is unknown. */
  termAt(offset: RaftOffset): number {
    return offset < this.end ? (this.terms.containing(offset)?.term ?? -1) : -1;
  }

  /** Where the term of the record at `offset` begins. */
  termStart(offset: RaftOffset): RaftOffset {
    return this.terms.containing(offset)?.raft ?? RAFT_ZERO;
  }

  /** The end of the last term that is no higher than `term`. */
  termEnd(term: number): RaftOffset {
    return this.terms.after(term)?.raft ?? this.end;
  }

  /** For an offset from `replicableFrom` on. */
  toKafka(offset: RaftOffset): KafkaOffset {
    assert(offset >= this.history.replicableFrom && offset <= this.end);
    return this.translator.toKafka(offset);
  }

  saveVote(term: number, vote: Vote | null): void {
    this.term = term;
    this.vote = vote;
    Watermark.note(this, this.record(RecordKind.vote, ballotCodec.encode({ term, vote })), this.end);
  }

  abstract checkpoint(): Promise<void>;

  /** Stamps a batch with its offset and term, and copies it. */
  appendBatch(batch: Buffer, term: number): Entry {
    stampBatch(batch, 0, this.kafkaEnd, term);
    return this.appendReplicated(batch);
  }

  appendHidden(type: number, payload: Buffer, term: number): Entry {
    return this.appendReplicated(hiddenEntry(type, payload, term, { raft: this.end, kafka: this.kafkaEnd }));
  }

  /** Copies an entry that is intact, and was stamped for this place in the log. */
  appendReplicated(entry: Buffer): Entry {
    assert(!this.dropped, 'a dropped log takes no records');
    const placed = place(this, entry);
    if (placed) return this.acceptIn(placed.commit, placed.bytes, placed.slab);
    const commit = this.record(RecordKind.append, entry);
    return this.acceptIn(commit, commit.memory.subarray(commit.end - entry.length, commit.end), commit.slab);
  }

  /** Removes the entries from `offset` on. */
  truncate(offset: RaftOffset): void {
    if (offset >= this.end) return;
    this.cut(offset);
    Watermark.note(this, this.record(RecordKind.truncate, truncationCodec.encode(offset)), this.end);
  }

  /** Calls back, in order, once everything recorded so far is durable. */
  afterFlush(callback: () => void): void {
    this.context.journal.afterFlush(callback);
  }

  /** Applies the entries below `offset`: now, or later if the cache is congested. */
  commit(offset: RaftOffset): void {
    assert(offset <= this.end);
    this.commitTarget = later(this.commitTarget, offset);
    this.applyCommitted();
  }

  /** Resolves once a restart would find all that is now committed to be committed. */
  persistCommit(): Promise<void> {
    if (!this.dropped) this.record(RecordKind.commit, EMPTY);
    return this.context.journal.flushed();
  }

  pendingEntries(): Iterable<Entry> {
    return this.pending.all();
  }

  /** At least one entry, if there is any at or after `offset`. */
  pendingFrom(offset: RaftOffset, maxBytes: number): Entry[] {
    return this.pending.from(offset, maxBytes);
  }

  onDurable(): void {
    if (!this.dropped) this.owner.onDurable();
  }

  warm(depth: number): number {
    if (depth === 0) return this.end + this.commitHolds;
    const { pending, history } = this;
    const owned = this.owner.warm?.(depth - 1) ?? 0;
    if (depth === 1) return owned + pending.bytes + history.raft + this.terms.last;
    return owned + pending.warm(depth - 2) + history.warm(depth - 2);
  }

  detachFrom(slab: Slab): void {
    this.pending.detachFrom(slab);
  }

  /** Repeats what a journal record did. `body` is a private copy. */
  replay(kind: number, body: Buffer, commitTarget: RaftOffset, pointer?: FollowedPointer): void {
    this.commit(commitTarget);
    // Going on would give up the only way to the batch.
    if (pointer?.isUnread) throw new OperatorError(pointer.damage as string);
    if (pointer) {
      replayPlacement(this, pointer);
      this.flaws ??= new Flaws();
      this.flaws.note(this.end, pointer);
    }
    if (kind === RecordKind.append) this.accept(body, null);
    else if (kind === RecordKind.truncate) this.cut(truncationCodec.decode(body));
    else if (kind === RecordKind.vote) ({ term: this.term, vote: this.vote } = ballotCodec.decode(body));
    else if (kind === RecordKind.segmentBytes) this.useSegmentBytes(segmentBytesCodec.decode(body));
    this.durable = this.end;
  }

  /**
   * A damaged batch that is committed can be replaced by a copy of the log. One that is not may be needed for that
   * very commit, and can be neither sent nor dropped.
   */
  finishReplay(): void {
    const uncommitted = this.flaws?.firstBetween(this.committed, this.end);
    if (uncommitted) throw new OperatorError(`${uncommitted}. The journal relies on it: ${RESTORE_ADVICE}`);
    this.damage = this.flaws?.messages[0] ?? null;
    this.flaws = null;
  }

  protected record(kind: RecordKind, body: Buffer): Commit {
    assert(!this.dropped, 'a dropped log takes no records');
    return this.context.journal.record(kind, this, body);
  }

  /** Makes `snapshot` the committed part of the log. Pending entries stay only if they continue it. */
  protected resetTo(snapshot: Snapshot, segments: readonly Segment[]): void {
    const { committed } = snapshot;
    assert(committed >= this.committed, 'an install must not take back what is committed');
    const terms = new Terms(snapshot.terms);
    const continues = committed === 0 || this.termAt(advance(committed, -1)) === terms.last;
    const kept = continues ? this.pending.all().filter(({ offset }) => offset >= committed) : [];
    if (!continues) Watermark.truncate(this, this.committed);
    this.pending.truncate(0);
    this.terms = terms;
    this.translator = new Translator(snapshot.hidden);
    const { settings } = this.history;
    this.history = this.historyOf(snapshot, segments);
    this.history.settings = settings;
    this.end = committed;
    this.kafkaEnd = this.history.kafka;
    for (const { bytes, slab } of kept) this.accept(bytes, slab);
    this.commitTarget = later(this.commitTarget, committed);
    assert(this.commitTarget <= this.end);
  }

  protected readonly applyCommitted = (): void => {
    if (this.commitHolds > 0) return;
    const { pending } = this;
    const { dirty } = this.context.cache;
    this.commitHolds++;
    for (let entry = pending.first; entry && entry.end <= this.commitTarget; entry = pending.first) {
      if (dirty.isSpent) {
        dirty.onRoom(this.applyCommitted);
        break;
      }
      pending.shift();
      this.history.append(entry);
      this.owner.apply(entry);
    }
    this.commitHolds--;
  };

  private useSegmentBytes(segmentBytes: number): void {
    const { history } = this;
    if (segmentBytes !== history.settings.segmentBytes) history.settings = { ...history.settings, segmentBytes };
  }

  private historyOf({ committed, kafkaStart }: Snapshot, segments: readonly Segment[]): History {
    return new History(
      this.context,
      this.identity,
      this.terms,
      segments,
      committed,
      this.translator.toKafka(committed),
      kafkaStart,
    );
  }

  private acceptIn(commit: Commit, bytes: Buffer, slab: Slab | null): Entry {
    const entry = this.accept(bytes, slab);
    Watermark.note(this, commit, this.end);
    return entry;
  }

  private accept(bytes: Buffer, slab: Slab | null): Entry {
    const entry = new PendingEntry(this.end, bytes, slab);
    assert(entryKafkaOffset(bytes, 0) === this.kafkaEnd && entry.end > entry.offset && entry.term >= this.terms.last);
    assert(bytes.length <= this.context.sizes.maxEntryBytes);
    if (entry.term !== this.terms.last || this.end === 0) {
      this.terms.begin(entry.term, { raft: this.end, kafka: this.kafkaEnd });
    }
    if (entry.type === DATA_TYPE) this.kafkaEnd = advance(this.kafkaEnd, entry.end - entry.offset);
    else this.translator.noteHidden(this.end, this.kafkaEnd);
    this.end = entry.end;
    this.pending.push(entry);
    return entry;
  }

  private cut(offset: RaftOffset): void {
    assert(offset >= this.commitTarget, 'committed entries are never truncated');
    this.pending.truncate(offset);
    this.flaws?.truncate(offset);
    abandonTruncated(this);
    this.terms.truncate(offset);
    this.translator.truncate(offset);
    Watermark.truncate(this, offset);
    this.end = offset;
    this.kafkaEnd = this.translator.toKafka(offset);
  }
}
