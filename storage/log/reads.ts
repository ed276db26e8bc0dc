/** Reads for consumers: data batches by Kafka offset. */
import assert from 'node:assert';
import { PAGE_BYTES, type PageCache, Pins, viewsOf } from '../cache/pages.js';
import { earlier, type KafkaOffset } from '../offsets.js';
import { lastWhere } from '../search.js';
import { Scan, type Visitor } from '../segments/scan.js';
import { type Segment, whilePinned } from '../segments/segment.js';
import type { IndexPoint, SegmentIndex } from '../segments/segment-index.js';
import { entryKafkaEnd, entryKafkaOffset, isHidden } from './entry.js';
import type { History } from './history.js';
import type { AbortedTransaction, LogRead, ReadRequest } from './types.js';

const NONE_ABORTED: readonly AbortedTransaction[] = [];

class BatchRead implements LogRead, Visitor {
  readonly ranges: number[] = [];
  bytes = 0;
  next: KafkaOffset;
  aborted = NONE_ABORTED;
  private readonly pins: Pins;
  private leaptIn: Segment | null = null;

  constructor(
    private readonly cache: PageCache,
    readonly request: ReadRequest,
    readonly end: KafkaOffset,
  ) {
    this.next = request.offset;
    this.pins = new Pins(cache, request.isUpload ? cache.uploads : cache.fetches);
  }

  get appetiteBytes(): number {
    return Math.max(0, this.request.maxBytes - this.bytes);
  }

  wants(scan: Scan): boolean {
    if (entryKafkaOffset(scan.buffer, scan.at) >= this.end || this.pins.budget.isSpent) return false;
    if (!this.isForReader(scan)) return true;
    return scan.size <= this.appetiteBytes || (this.bytes === 0 && this.request.atLeastOne);
  }

  take(scan: Scan): void {
    if (!this.isForReader(scan)) return;
    scan.collect(this.ranges, this.pins);
    this.bytes += scan.size;
    this.next = entryKafkaEnd(scan.buffer, scan.at);
  }

  /** Once in each segment, goes to the furthest index point that has nothing but wanted batches before it. */
  leap(scan: Scan): void {
    const { segment, position, raft, kafka } = scan;
    if (segment === this.leaptIn || position === 0 || kafka < this.request.offset || segment.compacted) return;
    this.leaptIn = segment;
    const { limit, used } = this.pins.budget;
    const furthest = position + Math.min(this.appetiteBytes, (limit - used) * PAGE_BYTES);
    // Each hidden entry but the segment's header, which is behind the scan, moves the two kinds of offset further apart.
    const isWithin = (point: IndexPoint): boolean =>
      point.position <= furthest && point.kafka <= this.end && point.raft - point.kafka <= raft - kafka;
    const point = segment.index.lastPoint(isWithin);
    if (point === undefined || point.position <= position || !scan.leapTo(point, this.ranges, this.pins)) return;
    this.bytes += point.position - position;
    this.next = point.kafka;
  }

  buffers(): Buffer[] {
    return viewsOf(this.cache.arena, this.ranges);
  }

  release(): void {
    this.pins.release();
  }

  private isForReader({ buffer, at }: Scan): boolean {
    return !isHidden(buffer, at) && entryKafkaEnd(buffer, at) > this.request.offset;
  }
}

/** The last index point of `segment` that passes `test`, if the part of the index that is in memory has it. */
function seekCached(segment: Segment, test: (point: IndexPoint) => boolean): IndexPoint | undefined {
  const { index, context, start } = segment;
  const point = index.lastPoint(test);
  if (point) return point;
  return index.from <= context.sizes.indexIntervalBytes ? start : undefined;
}

/** The last index point of `segment` that passes `test`, or its start. */
export async function seek(segment: Segment, test: (point: IndexPoint) => boolean): Promise<IndexPoint> {
  const cached = seekCached(segment, test);
  if (cached) return cached;
  try {
    return (await segment.context.indexes.whole(segment)).lastPoint(test) ?? segment.start;
  } finally {
    segment.context.indexes.touch(segment);
  }
}

/** Synchronous unless the disk is needed. Throws, or rejects with, a DamageError. */
export function readBatches(history: History, cache: PageCache, request: ReadRequest): LogRead | Promise<LogRead> {
  const { offset } = request;
  assert(offset >= history.localStart && offset <= history.kafka, 'the caller checks the range of a read');
  const { segments } = history;
  const read = new BatchRead(cache, request, earlier(request.end, history.kafka));
  const last = segments.at(-1);
  if (last) last.file.readAge = cache.age;
  if (offset >= read.end) return read;

  const first = history.find(offset);
  const segment = segments[first] as Segment;
  const isBefore = (point: IndexPoint): boolean => point.kafka <= offset;
  const point = seekCached(segment, isBefore);
  const scan = point && new Scan(segments, first, point);
  const done = releasingOnThrow(read, () => scan?.step(read) === true);
  if (done) {
    scan?.readAhead(read.bytes);
    if (!request.withAborted || read.bytes === 0) return read;
    const aborted = abortedCached(segments.slice(first), offset, read.next);
    if (aborted) {
      read.aborted = aborted;
      return read;
    }
  }
  // Rule 2: every segment that this read may come to is pinned before its first await.
  const ground = segments.slice(first);
  return whilePinned(ground, async () => {
    try {
      if (!done) {
        const rest = scan ?? new Scan(segments, first, await seek(segment, isBefore));
        await rest.finish(read);
        rest.readAhead(read.bytes);
      }
      if (request.withAborted && read.bytes > 0) read.aborted = await abortedBetween(ground, offset, read.next);
      return read;
    } catch (error) {
      read.release();
      throw error;
    }
  });
}

function releasingOnThrow(read: BatchRead, action: () => boolean): boolean {
  try {
    return action();
  } catch (error) {
    read.release();
    throw error;
  }
}

/** Adds those of `index` that overlap the range. True once a marker shows that no later one can. */
function gatherAborted(index: SegmentIndex, from: KafkaOffset, to: KafkaOffset, found: AbortedTransaction[]): boolean {
  const { aborted } = index;
  for (let i = lastWhere(aborted, ({ lastOffset }) => lastOffset < from) + 1; i < aborted.length; i++) {
    const transaction = aborted[i] as AbortedTransaction;
    if (transaction.firstOffset < to) found.push(transaction);
    if (transaction.lastStableOffset >= to) return true;
  }
  return false;
}

function byFirstOffset(found: AbortedTransaction[]): AbortedTransaction[] {
  return found.sort((a, b) => a.firstOffset - b.firstOffset);
}

/** The part of an index that is in memory is enough if it has all the markers, or all those from `from` on. */
function hasMarkersFrom({ index, abortCount }: Segment, from: KafkaOffset): boolean {
  return index.aborted.length === abortCount || (index.points[0]?.kafka ?? Infinity) <= from;
}

function abortedCached(segments: readonly Segment[], from: KafkaOffset, to: KafkaOffset): AbortedTransaction[] | null {
  const found: AbortedTransaction[] = [];
  for (const segment of segments) {
    if (!hasMarkersFrom(segment, from)) return null;
    if (gatherAborted(segment.index, from, to, found)) break;
  }
  return byFirstOffset(found);
}

/** The aborted transactions that overlap a range. The caller pins `segments`, which begin with the one at `from`. */
export async function abortedBetween(
  segments: readonly Segment[],
  from: KafkaOffset,
  to: KafkaOffset,
): Promise<AbortedTransaction[]> {
  const found: AbortedTransaction[] = [];
  for (const segment of segments) {
    const index = hasMarkersFrom(segment, from) ? segment.index : await segment.context.indexes.whole(segment);
    if (gatherAborted(index, from, to, found)) break;
  }
  return byFirstOffset(found);
}
