import { Histogram } from '../ipc/histogram.js';

/** What one store has done since it opened. */
export class Statistics {
  /** For each journal commit. */
  readonly flushMicroseconds = new Histogram();
  readonly flushBytes = new Histogram();
  /** What went straight to segments. */
  placedBytes = 0;
  /** Reads that found records at once, and those that waited for the disk. */
  cacheHits = 0;
  cacheMisses = 0;
  checkpoints = 0;
}
