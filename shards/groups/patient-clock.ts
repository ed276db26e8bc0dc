import type { Clock, Timer } from '../../ipc/clock.js';

/** How much of each wait for the log counts, so that timeouts still come on a log that is always busy or slow. */
const COUNTED_WAIT_MS = 500;

/**
 * The time that members are held to. It stands still while the log is stalled, since answers wait for the log, and a
 * client that waits for one sends nothing else. A timer can therefore fire before `monotonic` has moved that far.
 */
export class PatientClock {
  private unsettled = 0;
  private waitBeganMs = 0;
  private skippedMs = 0;

  constructor(private readonly clock: Clock) {}

  monotonic(): number {
    const nowMs = this.clock.monotonic();
    return nowMs - this.skippedMs - this.stalledMs(nowMs);
  }

  after(delayMs: number, action: () => void): Timer {
    return this.clock.after(delayMs, action);
  }

  onSubmitted(): void {
    if (this.unsettled++ === 0) this.waitBeganMs = this.clock.monotonic();
  }

  onSettled(): void {
    const nowMs = this.clock.monotonic();
    this.skippedMs += this.stalledMs(nowMs);
    this.waitBeganMs = nowMs;
    this.unsettled--;
  }

  private stalledMs(nowMs: number): number {
    return this.unsettled === 0 ? 0 : Math.max(0, nowMs - this.waitBeganMs - COUNTED_WAIT_MS);
  }
}
