import assert from 'node:assert';
import type { Context } from '../context.js';
import { type KafkaOffset, later, type RaftOffset } from '../offsets.js';
import { lastWhere } from '../search.js';
import { segmentHeader } from '../segments/format.js';
import { Segment } from '../segments/segment.js';
import type { Entry, Place } from './entry.js';
import type { Terms } from './terms.js';
import type { LogIdentity, LogSettings } from './types.js';

export const DEFAULT_SETTINGS: LogSettings = { segmentBytes: 2 ** 30, segmentMs: Infinity };

/** The committed part of a log. As a `Place`, it is its own end. */
export class History implements Place {
  settings = DEFAULT_SETTINGS;
  /** Replaced, never changed, so that a reader can keep the list that it started with. */
  segments: readonly Segment[] = [];
  /** Where Raft can resume from: compaction drops hidden entries, and leaves gaps. */
  replicableFrom: RaftOffset;
  /** Kept apart from the list: with many partitions, each object on the way to it is a cache miss. */
  private last: Segment | null = null;

  constructor(
    private readonly context: Context,
    private readonly identity: LogIdentity,
    private readonly terms: Terms,
    segments: readonly Segment[],
    public raft: RaftOffset,
    public kafka: KafkaOffset,
    /** The start of all tiers. */
    public kafkaStart: KafkaOffset,
  ) {
    this.replicableFrom = raft;
    this.setSegments(segments);
  }

  get localStart(): KafkaOffset {
    return later(this.kafkaStart, this.segments[0]?.base.kafka ?? this.kafka);
  }

  get active(): Segment | null {
    return this.last?.sealed === false ? this.last : null;
  }

  warm(depth: number): number {
    const { last } = this;
    if (last === null || depth > 1) return 0;
    if (depth === 0) return last.raft + this.settings.segmentBytes;
    return last.file.size + last.index.from + last.createdMs + last.maxTimestamp;
  }

  /** The index of the last segment that begins at or before `offset`. */
  find(offset: KafkaOffset): number {
    return lastWhere(this.segments, ({ base }) => base.kafka <= offset);
  }

  /** Whether the open segment takes `bytes` more. */
  fits({ size, createdMs, mustRoll }: Segment, bytes: number, nowMs: number): boolean {
    return size + bytes <= this.settings.segmentBytes && nowMs - createdMs < this.settings.segmentMs && !mustRoll;
  }

  append(entry: Entry): void {
    const nowMs = this.context.clock.now();
    let segment = this.active;
    if (!segment || !this.fits(segment, entry.bytes.length, nowMs)) {
      segment?.seal();
      const base = { raft: this.raft, kafka: this.kafka };
      segment = Segment.empty(this.context, this.identity.group, base);
      segment.append(segmentHeader(this.identity, base, entry.term, false));
      this.setSegments([...this.segments, segment]);
    }
    segment.append(entry.bytes);
    segment.modifiedMs = nowMs;
    assert(segment.raft === entry.end);
    this.raft = segment.raft;
    this.kafka = segment.kafka;
  }

  /** Seals the open segment. False if there is none, or the cache has no page to spare. */
  roll(): boolean {
    const { active } = this;
    if (!active || this.context.cache.dirty.isSpent) return false;
    active.seal();
    return true;
  }

  setSegments(segments: readonly Segment[]): void {
    this.segments = segments;
    this.last = segments.at(-1) ?? null;
    for (const segment of segments) segment.terms = this.terms;
    this.replicableFrom = segments.findLast(({ compacted }) => compacted)?.raft ?? segments[0]?.base.raft ?? this.raft;
  }
}
