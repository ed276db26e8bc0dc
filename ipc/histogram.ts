const BUCKETS = 33;
const LARGEST = 2 ** 32 - 1;

/** `counts[i]` is of the values up to 2^i that no earlier bucket takes. The last also takes all larger ones. */
export interface HistogramData {
  readonly counts: Float64Array;
  readonly sum: number;
}

/** Counts whole numbers, such as microseconds or bytes, for a few instructions each. It is cloned as `HistogramData`. */
export class Histogram implements HistogramData {
  readonly counts = new Float64Array(BUCKETS);
  sum = 0;

  record(value: number): void {
    const bucket = value <= 1 ? 0 : 32 - Math.clz32(Math.min(LARGEST, Math.ceil(value) - 1));
    (this.counts[bucket] as number)++;
    this.sum += value;
  }
}

export function countOf({ counts }: HistogramData): number {
  return counts.reduce((total, count) => total + count, 0);
}
