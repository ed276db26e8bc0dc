import type { Clock } from '../../ipc/clock.js';
import type { Sizes } from '../sizes.js';

/** The journal counts as busy for this long after it last had a backlog. */
const BUSY_MS = 1000;
/** Placing leaves no large commits to judge by, so after this long the disk is tried again. */
const SLOW_MS = 60_000;
/** The disk is judged on this many backlogs' worth of large commits at a time, so that a checkpoint's stall does not decide. */
const SAMPLE_BACKLOGS = 256;

/** Tells whether the disk's bandwidth is what limits a journal. Only then is placing worth its further writes. */
export class Pressure {
  private busyAtMs = -Infinity;
  private slowAtMs = -Infinity;
  private sampleBytes = 0;
  private sampleMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly limits: Sizes['placing'],
  ) {}

  isHigh(queuedBytes: number): boolean {
    const nowMs = this.clock.monotonic();
    if (queuedBytes >= this.limits.backlogBytes) this.busyAtMs = nowMs;
    return nowMs - this.busyAtMs < BUSY_MS && nowMs - this.slowAtMs < SLOW_MS;
  }

  noteCommit(bytes: number, elapsedMs: number): void {
    const { backlogBytes, slowBytesPerMs } = this.limits;
    const nowMs = this.clock.monotonic();
    if (bytes < backlogBytes / 2 || nowMs - this.slowAtMs < SLOW_MS) return;
    this.sampleBytes += bytes;
    this.sampleMs += elapsedMs;
    if (this.sampleBytes < SAMPLE_BACKLOGS * backlogBytes) return;
    if (this.sampleBytes / this.sampleMs < slowBytesPerMs) this.slowAtMs = nowMs;
    this.sampleBytes = 0;
    this.sampleMs = 0;
  }
}
