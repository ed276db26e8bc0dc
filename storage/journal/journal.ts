import type { Clock } from '../../ipc/clock.js';
import { copyInto } from '../../ipc/codec/bytes.js';
import { type Warmable, warmAhead } from '../../ipc/warm.js';
import type { Background } from '../background.js';
import { ceilToBlock, type Disk } from '../disk/disk.js';
import { PREFIX_BYTES } from '../log/entry.js';
import type { Segment } from '../segments/segment.js';
import type { Sizes } from '../sizes.js';
import type { Statistics } from '../statistics.js';
import type { JournalFile, JournalFiles } from './files.js';
import {
  COMMIT_HEADER_BYTES,
  headerTemplate,
  RECORD_HEADER_BYTES,
  RecordKind,
  type RecordSource,
  SELF_CHECKED_BYTES,
  type Stream,
  sealCommit,
  writeRecordHeader,
} from './format.js';
import { PlacedWrites } from './placed-writes.js';
import { Pressure } from './pressure.js';
import type { Slab, Staging } from './staging.js';

/** The blocks of this many commits are placed at once, so that the disk works while the next ones are received. */
const PLACING_DEPTH = 2;

/** Hears that a commit in which it had a record is durable. */
export interface Participant extends Warmable {
  onFlushed(): void;
}

/** The records that gather for one write. Without a slab it lies on the heap, being too large or one too many. */
export class Commit {
  end: number;
  readonly skips: number[] = [];
  readonly participants: Participant[] = [];
  readonly callbacks: (() => void)[] = [];
  placed: PlacedWrites | null = null;

  constructor(
    readonly slab: Slab | null,
    readonly memory: Buffer,
    readonly start: number,
  ) {
    this.end = start + COMMIT_HEADER_BYTES;
  }
}

export interface JournalOptions {
  readonly clock: Clock;
  readonly disk: Disk;
  readonly sizes: Sizes;
  readonly stream: Stream;
  readonly staging: Staging;
  readonly files: JournalFiles;
  readonly background: Background;
  readonly statistics: Statistics;
  /** Moves the pending entries that lie in `slab` to the heap. */
  detachEntries(slab: Slab): void;
  /** Runs after each commit. */
  onGrowth(): void;
}

/** The durable tail of all a shard's logs. One write is in flight; what arrives meanwhile shares the next. */
export class Journal {
  /** All that has been written, padding and placed blocks included. */
  writtenBytes = 0;
  /** All the states that have been recorded. */
  stateBytes = 0;
  /** Records that are not yet durable. */
  queuedBytes = 0;
  private readonly template: Buffer;
  /** Oldest first. The first may be in flight, and the last may be open. */
  private readonly queue: Commit[] = [];
  private open: Commit | null = null;
  private writeBeganMs: number | null = null;
  /** When each placing that is under way began. */
  private readonly placing = new Map<PlacedWrites, number>();
  private readonly pressure: Pressure;
  private scheduled = false;
  private reclaiming = false;
  private nextNumber = 0;
  private oldestNeeded = 0;
  private whole = false;
  private next: JournalFile | null = null;
  /** The last commit said that the next file exists. */
  private hasSuccessor = false;
  private preparing: Promise<void> | null = null;
  private rollWanted = false;
  private closed = false;

  constructor(
    private readonly options: JournalOptions,
    private file: JournalFile,
  ) {
    this.template = headerTemplate(options.stream);
    this.pressure = new Pressure(options.clock, options.sizes.placing);
  }

  get stalledMs(): number {
    const nowMs = this.options.clock.monotonic();
    return nowMs - Math.min(this.writeBeganMs ?? nowMs, ...this.placing.values());
  }

  get isPressed(): boolean {
    return this.pressure.isHigh(this.queuedBytes) && !this.closed;
  }

  /** Adds a record, and returns its commit, whose last bytes are the copy of `body`. They may change in this turn. */
  record(kind: RecordKind, source: RecordSource, body: Buffer): Commit {
    const bytes = RECORD_HEADER_BYTES + body.length;
    const commit = this.withRoom(bytes);
    const at = commit.end + RECORD_HEADER_BYTES;
    writeRecordHeader(commit.memory, commit.end, kind, source, body.length);
    copyInto(commit.memory, at, body);
    commit.end += bytes;
    this.queuedBytes += bytes;
    if (kind === RecordKind.state || kind === RecordKind.draft) this.stateBytes += bytes;
    if (kind === RecordKind.append && body.length >= SELF_CHECKED_BYTES) {
      commit.skips.push(at + PREFIX_BYTES - commit.start, commit.end - commit.start);
    }
    return commit;
  }

  /** Aligned memory for a placed entry, if there is any to spare. `bytes` are whole blocks. */
  stage(bytes: number): { memory: Buffer; slab: Slab } | null {
    const slab = this.options.staging.withRoom(bytes, 'placed');
    if (slab === null) return null;
    slab.used += bytes;
    return { memory: slab.memory.subarray(slab.used - bytes, slab.used), slab };
  }

  /** Makes `commit`, which has just taken a pointer, wait until `blocks` are durable in `segment`. */
  place(commit: Commit, segment: Segment, position: number, blocks: Buffer, slab: Slab): void {
    commit.placed ??= new PlacedWrites();
    commit.placed.add(segment, position, blocks, slab);
    this.queuedBytes += blocks.length;
    this.schedule();
    if (commit.placed.bytes < this.options.sizes.placing.commitBytes) return;
    this.closeCommit();
    this.startPlacing();
  }

  /** Calls back, in order, once everything recorded so far is durable. */
  afterFlush(callback: () => void): void {
    const last = this.queue.at(-1);
    if (last) last.callbacks.push(callback);
    else this.options.clock.soon(callback);
  }

  flushed(): Promise<void> {
    return new Promise((resolve) => this.afterFlush(resolve));
  }

  /** Moves on to a new file, and returns its sequence: whatever is recorded afterwards lies in it or beyond. */
  async roll(): Promise<number> {
    const sequence = this.file.sequence + 1;
    this.rollWanted = true;
    await this.prepareNext();
    while (this.file.sequence < sequence) await this.writeHeader();
    return sequence;
  }

  /** Declares that every log has a state in file `sequence` or later, and recycles the files before it. */
  async forgetBefore(sequence: number, spareCount: number): Promise<void> {
    // Headers are filled in as each write begins, so the states must be durable before a header may rely on them.
    await this.flushed();
    this.oldestNeeded = sequence;
    this.whole = true;
    await this.writeHeader();
    await this.options.files.release(sequence, spareCount);
  }

  /** What is recorded from now on is never written, and so never acknowledged. */
  async close(): Promise<void> {
    await this.flushed();
    this.closed = true;
    if (this.writeBeganMs !== null) await new Promise<void>((resolve) => this.queue[0]?.callbacks.push(resolve));
    await this.preparing;
    await Promise.all([this.file.handle.close(), this.next?.handle.close()]);
  }

  private writeHeader(): Promise<void> {
    this.withRoom(0);
    return this.flushed();
  }

  private withRoom(bytes: number): Commit {
    if (this.open && this.open.end + bytes <= this.open.memory.length) return this.open;
    this.closeCommit();
    const { staging, sizes } = this.options;
    const needed = ceilToBlock(COMMIT_HEADER_BYTES + bytes);
    const slab = staging.withRoom(needed, 'commits');
    if (slab) slab.unwrittenCommits++;
    this.open = new Commit(
      slab,
      slab?.memory ?? Buffer.allocUnsafe(Math.max(needed, sizes.slabBytes)),
      slab?.used ?? 0,
    );
    this.queue.push(this.open);
    if (this.writeBeganMs === null) this.schedule();
    return this.open;
  }

  private schedule(): void {
    if (!this.scheduled) this.options.clock.soon(this.startScheduled);
    this.scheduled = true;
  }

  private closeCommit(): void {
    if (this.open?.slab) this.open.slab.used = ceilToBlock(this.open.end);
    this.open = null;
  }

  private readonly startScheduled = (): void => {
    this.scheduled = false;
    this.startWrite();
    this.startPlacing();
  };

  /** Goes on after `close`, since a segment may be waiting for its blocks. */
  private startPlacing(): void {
    const { placing } = this;
    if (placing.size >= PLACING_DEPTH) return;
    const commit = this.queue.find(({ placed }) => placed?.isDone === false && !placing.has(placed));
    // While the disk has work, the open commit gathers more.
    if (!commit || (commit === this.open && placing.size > 0)) return;
    if (commit === this.open) this.closeCommit();
    const { disk, background, clock, statistics } = this.options;
    const placed = commit.placed as PlacedWrites;
    placing.set(placed, clock.monotonic());
    const onDone = (): void => {
      placing.delete(placed);
      statistics.placedBytes += placed.bytes;
      this.writtenBytes += placed.bytes;
      this.queuedBytes -= placed.bytes;
      this.startWrite();
      this.startPlacing();
    };
    background.run(placed.run(disk, background).then(onDone));
  }

  private startWrite(): void {
    const commit = this.queue[0];
    if (!commit || this.writeBeganMs !== null || this.closed || commit.placed?.isDone === false) return;
    // Rule 1: nothing joins a commit once its write has begun.
    if (commit === this.open) this.closeCommit();
    this.writeBeganMs = this.options.clock.monotonic();
    this.chooseFile();
    const { memory, start, end, skips } = commit;
    this.hasSuccessor = this.next !== null;
    const { oldestNeeded, whole, hasSuccessor } = this;
    const header = { sequence: this.file.sequence, number: this.nextNumber++, oldestNeeded, whole, hasSuccessor };
    sealCommit(memory.subarray(start, end), this.template, header, skips);
    memory.fill(0, end, ceilToBlock(end));
    this.write(commit, memory.subarray(start, ceilToBlock(end)), true);
  }

  /** A commit never waits for the next file: until that is ready, the current one grows. */
  private chooseFile(): void {
    const { sizes, background } = this.options;
    if (this.next && this.hasSuccessor && (this.rollWanted || this.file.position >= sizes.journalFileBytes)) {
      background.run(this.file.handle.close());
      this.file = this.next;
      this.next = null;
      this.preparing = null;
      this.rollWanted = false;
    } else if (!this.preparing && this.file.position >= sizes.journalFileBytes * 0.75) {
      background.run(this.prepareNext());
    }
  }

  private prepareNext(): Promise<void> {
    this.preparing ??= this.options.files.open(this.file.sequence + 1).then((file) => {
      this.next = file;
    });
    return this.preparing;
  }

  private write(commit: Commit, rest: Buffer, mayExtend: boolean): void {
    const { file } = this;
    const { staging, background } = this.options;
    let piece = rest;
    if (!commit.slab) {
      piece = staging.bounce.subarray(0, rest.length);
      copyInto(piece, 0, rest.subarray(0, piece.length));
    }
    // Growing a file costs a second flush, of the file system's own journal, so one small commit pays for many.
    const extend = mayExtend && file.position + piece.length > file.length && piece.length * 8 <= staging.zeroes.length;
    file.handle.write(file.position, extend ? [piece, staging.zeroes] : [piece], (error) => {
      if (error) {
        background.awaitRelief(error).then(() => this.write(commit, rest, false), background.fail);
        return;
      }
      file.position += piece.length;
      file.length = Math.max(file.length, file.position + (extend ? staging.zeroes.length : 0));
      this.writtenBytes += piece.length;
      if (piece.length < rest.length) this.write(commit, rest.subarray(piece.length), false);
      else this.finishWrite(commit);
    });
  }

  private finishWrite(commit: Commit): void {
    const { flushMicroseconds, flushBytes } = this.options.statistics;
    const elapsedMs = this.options.clock.monotonic() - (this.writeBeganMs as number);
    this.pressure.noteCommit(commit.end - commit.start, elapsedMs);
    flushMicroseconds.record(Math.round(elapsedMs * 1000));
    flushBytes.record(commit.end - commit.start + (commit.placed?.bytes ?? 0));
    this.queue.shift();
    this.queuedBytes -= commit.end - commit.start - COMMIT_HEADER_BYTES;
    this.writeBeganMs = null;
    if (commit.slab) commit.slab.unwrittenCommits--;
    this.startWrite();
    const { participants } = commit;
    for (let index = 0; index < participants.length; index++) {
      warmAhead(participants, index);
      participants[index]?.onFlushed();
    }
    for (const callback of commit.callbacks) callback();
    if (this.options.staging.canReclaim && !this.reclaiming) {
      this.reclaiming = true;
      this.options.clock.soon(this.reclaim);
    }
    this.options.onGrowth();
  }

  private readonly reclaim = (): void => {
    this.reclaiming = false;
    this.options.staging.reclaim(this.options.detachEntries);
  };
}
