import assert from 'node:assert';
import { EMPTY } from '../../ipc/codec/bytes.js';
import { NO_TIMESTAMP } from '../../ipc/records/batch.js';
import { PagedFile } from '../cache/paged-file.js';
import type { Context, SegmentContext } from '../context.js';
import { entryKafkaEnd, entryMaxTimestamp, type Place, raftEndAfter } from '../log/entry.js';
import type { Terms } from '../log/terms.js';
import type { KafkaOffset, RaftOffset } from '../offsets.js';
import { indexPath, type SegmentState, segmentName, segmentPath } from './format.js';
import { abortIn, type IndexPoint, SegmentIndex } from './segment-index.js';

/** A run of committed entries, and the file that holds them. As a `Place`, it is its own end. */
export class Segment implements Place {
  readonly name: string;
  readonly base: Place;
  readonly compacted: boolean;
  readonly createdMs: number;
  readonly cleanEnd: KafkaOffset;
  readonly file: PagedFile;
  raft: RaftOffset;
  kafka: KafkaOffset;
  maxTimestamp: number;
  abortCount: number;
  modifiedMs: number;
  indexedBytes: number;
  deleteHorizonMs: number;
  /** Replaced, never emptied, when it is unloaded: whoever holds an index keeps all that it had. */
  index: SegmentIndex;
  /** Those of its log, once it is in one. */
  terms: Terms | null = null;
  /** Whether this run's journal has a state that lists it, and its file's name is durable. */
  listing: 'unlisted' | 'requested' | 'listed' = 'unlisted';
  /** Blocks past its end must stay as they are, so it takes no further entry. */
  mustRoll = false;
  private pins = 0;
  private doomed = false;

  constructor(
    readonly context: SegmentContext,
    state: SegmentState,
  ) {
    this.name = state.name;
    this.base = state.base;
    this.compacted = state.compacted;
    this.cleanEnd = state.cleanEnd;
    this.createdMs = state.createdMs;
    this.deleteHorizonMs = state.deleteHorizonMs;
    this.file = new PagedFile(context, segmentPath(state.name), state.size, state.sealed, state.tail);
    this.raft = state.end.raft;
    this.kafka = state.end.kafka;
    this.maxTimestamp = state.maxTimestamp;
    this.abortCount = state.abortCount;
    this.modifiedMs = state.modifiedMs;
    this.indexedBytes = state.indexedBytes;
    this.index = new SegmentIndex(state.size);
  }

  static empty(context: Context, group: number, base: Place, traits: Partial<SegmentState> = {}): Segment {
    const nowMs = context.clock.now();
    return new Segment(context, {
      compacted: false,
      cleanEnd: base.kafka,
      createdMs: nowMs,
      modifiedMs: nowMs,
      deleteHorizonMs: -1,
      ...traits,
      name: segmentName(group, base, context.uniqueName()),
      base,
      end: base,
      size: 0,
      sealed: false,
      maxTimestamp: NO_TIMESTAMP,
      abortCount: 0,
      indexedBytes: 0,
      tail: EMPTY,
    });
  }

  get size(): number {
    return this.file.size;
  }

  get sealed(): boolean {
    return this.file.sealed;
  }

  /** The time by which retention judges it. */
  get latestMs(): number {
    return this.maxTimestamp >= 0 ? this.maxTimestamp : this.modifiedMs;
  }

  get start(): IndexPoint {
    return { position: 0, raft: this.base.raft, kafka: this.base.kafka, maxTimestamp: NO_TIMESTAMP };
  }

  append(entry: Buffer): void {
    const { index, file, raft, kafka, maxTimestamp } = this;
    if (index.wantsPoint(file.size)) {
      index.addPoint({ position: file.size, raft, kafka, maxTimestamp }, this.context.sizes.indexIntervalBytes);
    }
    const abort = abortIn(entry);
    if (abort) {
      index.aborted.push(abort);
      this.abortCount++;
    }
    this.raft = raftEndAfter(this, entry, 0);
    this.kafka = entryKafkaEnd(entry, 0);
    this.maxTimestamp = Math.max(maxTimestamp, entryMaxTimestamp(entry, 0));
    file.append(entry);
  }

  /** Ends the segment. One that compaction wrote can end later than its last entry does. */
  seal({ raft, kafka }: Place = this): void {
    this.raft = raft;
    this.kafka = kafka;
    this.file.seal();
    this.context.indexes.saveIfWorthwhile(this);
  }

  state(): SegmentState {
    const { name, base, size, sealed, compacted, maxTimestamp, abortCount, createdMs, modifiedMs } = this;
    const { indexedBytes, deleteHorizonMs, cleanEnd } = this;
    const end = { raft: this.raft, kafka: this.kafka };
    const times = { maxTimestamp, createdMs, modifiedMs, deleteHorizonMs };
    return {
      name,
      base,
      end,
      size,
      sealed,
      compacted,
      cleanEnd,
      abortCount,
      indexedBytes,
      ...times,
      tail: this.file.tail(),
    };
  }

  /** Rule 2: a pinned segment keeps its files, even if it leaves the log. */
  pin(): void {
    assert(this.pins > 0 || !this.doomed, 'a deleted segment cannot be pinned');
    this.pins++;
  }

  unpin(): void {
    if (--this.pins === 0 && this.doomed) this.context.background.run(this.remove());
  }

  /** Deletes the segment once it is unpinned. No durable state may list it any longer. */
  discard(): void {
    this.pin();
    this.doomed = true;
    this.unpin();
  }

  private async remove(): Promise<void> {
    const { disk, indexes } = this.context;
    indexes.forget(this);
    await this.file.discard();
    if (this.file.writableEnd === 0) return;
    await disk.remove(this.file.path);
    if (indexes.mayHaveFile(this)) await disk.remove(indexPath(this.name));
  }
}

/** Runs `action` with `segments` pinned from this call until it settles. */
export async function whilePinned<T>(segments: readonly Segment[], action: () => Promise<T>): Promise<T> {
  for (const segment of segments) segment.pin();
  try {
    return await action();
  } finally {
    for (const segment of segments) segment.unpin();
  }
}
