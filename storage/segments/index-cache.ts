import { type Disk, isOutOfSpace, isUnreadable } from '../disk/disk.js';
import { entryMaxTimestamp } from '../log/entry.js';
import { DamageError } from '../log/types.js';
import type { Sizes } from '../sizes.js';
import { indexPath } from './format.js';
import { Scan } from './scan.js';
import { type Segment, whilePinned } from './segment.js';
import { abortIn, mayAbort, SegmentIndex } from './segment-index.js';

/** An index file may lag its segment by this many transfers, which are quick to scan. */
const UNSAVED_TRANSFERS = 4;

/** Loads, saves and unloads indexes. Their files are only a cache: what they lack is rebuilt from the segment. */
export class IndexCache {
  /** Memory by segment, least recently used first. */
  private readonly loaded = new Map<Segment, number>();
  private readonly loading = new Map<Segment, Promise<SegmentIndex>>();
  private readonly saving = new Set<Segment>();
  private memoryBytes = 0;

  constructor(private readonly sizes: Sizes) {}

  /** The index of the whole segment. Rejects with a DamageError. */
  async whole(segment: Segment): Promise<SegmentIndex> {
    const { index } = segment;
    if (index.from === 0) return index;
    let loading = this.loading.get(segment);
    if (!loading) {
      loading = whilePinned([segment], () => this.load(segment)).finally(() => this.loading.delete(segment));
      this.loading.set(segment, loading);
    }
    return loading;
  }

  /** Notes that the segment's index is in use, and unloads the longest unused if there are too many. */
  touch(segment: Segment): void {
    this.forget(segment);
    for (const [oldest] of this.loaded) {
      if (this.memoryBytes + segment.index.memoryBytes <= this.sizes.indexCacheBytes) break;
      // Saving touches it again, so it is not lost from sight.
      this.forget(oldest);
      if (!this.loading.has(oldest) && !this.lags(oldest)) oldest.index = new SegmentIndex(oldest.size);
    }
    this.loaded.set(segment, segment.index.memoryBytes);
    this.memoryBytes += segment.index.memoryBytes;
  }

  forget(segment: Segment): void {
    this.memoryBytes -= this.loaded.get(segment) ?? 0;
    this.loaded.delete(segment);
  }

  saveIfWorthwhile(segment: Segment): void {
    if (this.saving.has(segment)) return;
    if (this.lags(segment)) {
      this.saving.add(segment);
      const saved = whilePinned([segment], () => this.save(segment));
      segment.context.background.run(saved.finally(() => this.saving.delete(segment)));
    } else if (segment.index.points.length > 1) {
      this.touch(segment);
    }
  }

  mayHaveFile(segment: Segment): boolean {
    return segment.indexedBytes > 0 || this.lags(segment);
  }

  private lags(segment: Segment): boolean {
    return segment.size - segment.indexedBytes > UNSAVED_TRANSFERS * this.sizes.transferBytes;
  }

  private async save(segment: Segment): Promise<void> {
    const { disk, background } = segment.context;
    try {
      while (this.lags(segment)) {
        const { size } = segment;
        const file = (await this.whole(segment)).encode(segment.name);
        await background.flush(() => disk.writeFile(indexPath(segment.name), file));
        segment.indexedBytes = size;
        if (!segment.sealed) break;
      }
      this.touch(segment);
    } catch (error) {
      // Without its file the index stays in memory, or is rebuilt. Damage is reported to whoever reads it.
      if (!isOutOfSpace(error) && !(error instanceof DamageError)) throw error;
    }
  }

  private async load(segment: Segment): Promise<SegmentIndex> {
    const { disk, background, logger } = segment.context;
    const rest = segment.index;
    const path = indexPath(segment.name);
    const file = segment.indexedBytes > 0 ? await background.patiently(() => readIfAble(disk, path)) : null;
    const saved = SegmentIndex.decode(file, segment.name);
    if (!saved && segment.indexedBytes > 0) logger.info(`rebuilding ${disk.describe(path)}`);

    // After a crash the file can reach further than the segment does.
    const resume = saved?.lastPoint(({ position }) => position < rest.from) ?? segment.start;
    const points = saved?.points.filter(({ position }) => position < resume.position);
    const index = new SegmentIndex(
      0,
      points,
      saved?.aborted.filter(({ lastOffset }) => lastOffset < resume.kafka),
    );
    let { maxTimestamp } = resume;
    await new Scan([segment], 0, resume, rest.from).finish({
      appetiteBytes: Infinity,
      wants: () => true,
      take: (scan) => {
        const { position, raft, kafka, buffer, at } = scan;
        if (index.wantsPoint(position)) {
          index.addPoint({ position, raft, kafka, maxTimestamp }, this.sizes.indexIntervalBytes);
        }
        maxTimestamp = Math.max(maxTimestamp, entryMaxTimestamp(buffer, at));
        const abort = mayAbort(buffer, at) ? abortIn(scan.copy()) : null;
        if (abort) index.aborted.push(abort);
      },
    });
    const whole = index.joinedTo(rest);
    segment.index = whole;
    segment.indexedBytes = resume.position;
    this.touch(segment);
    this.saveIfWorthwhile(segment);
    return whole;
  }
}

function readIfAble(disk: Disk, path: string): Promise<Buffer | null> {
  return disk.readFile(path).catch((error) => (isUnreadable(error) ? null : Promise.reject(error)));
}
