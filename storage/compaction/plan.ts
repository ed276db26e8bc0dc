import type { Log } from '../log/log.js';
import type { KafkaOffset } from '../offsets.js';
import type { Segment } from '../segments/segment.js';

export interface CompactionPolicy {
  readonly minDirtyRatio: number;
  readonly minLagMs: number;
  readonly maxLagMs: number;
  /** Null if tombstones and markers must stay for ever. */
  readonly deleteRetentionMs: number | null;
  /** No segment that ends after this is touched. It is at most the last stable offset. */
  readonly limit: KafkaOffset;
}

export interface Plan {
  /** The first segments of the log, all of which are rewritten. */
  readonly segments: readonly Segment[];
  /** The share of their bytes that compaction has not yet seen. */
  readonly dirtyRatio: number;
}

export function isDirty(segment: Segment): boolean {
  return !segment.compacted || segment.cleanEnd < segment.kafka;
}

function sizeOf(segments: readonly Segment[]): number {
  return segments.reduce((sum, { size }) => sum + size, 0);
}

/** Null unless compacting the log is due. */
export function planCompaction(log: Log, policy: CompactionPolicy, nowMs: number): Plan | null {
  const isTooYoung = (segment: Segment): boolean =>
    policy.minLagMs > 0 && isDirty(segment) && segment.latestMs > nowMs - policy.minLagMs;
  const count = log.segments.findIndex((each) => !each.sealed || each.kafka > policy.limit || isTooYoung(each));
  const segments = count < 0 ? log.segments : log.segments.slice(0, count);
  if (segments.length === 0 || log.damage !== null) return null;

  const dirty = segments.filter(isDirty);
  const dirtyRatio = sizeOf(dirty) / sizeOf(segments);
  const hasExpired = ({ deleteHorizonMs }: Segment): boolean => deleteHorizonMs >= 0 && deleteHorizonMs <= nowMs;
  const isDue =
    (dirty.length > 0 && dirtyRatio >= policy.minDirtyRatio) ||
    dirty.some(({ createdMs }) => nowMs - createdMs >= policy.maxLagMs) ||
    (policy.deleteRetentionMs !== null && segments.some(hasExpired));
  return isDue ? { segments, dirtyRatio } : null;
}
