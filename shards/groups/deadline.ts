import type { Clock, Timer } from '../../ipc/clock.js';

const TIMER_RESOLUTION_MS = 1;

/** A timeout that is cheap to push back, as every heartbeat does: the timer is moved only when it fires too early. */
export class Deadline {
  private timer: Timer | null = null;
  private firesMs = 0;
  private dueMs = 0;

  constructor(
    private readonly clock: Pick<Clock, 'monotonic' | 'after'>,
    private readonly action: () => void,
  ) {}

  get isSet(): boolean {
    return this.timer !== null;
  }

  set(delayMs: number): void {
    this.dueMs = this.clock.monotonic() + delayMs;
    if (this.timer === null || this.dueMs < this.firesMs) this.arm(delayMs);
  }

  clear(): void {
    this.timer?.cancel();
    this.timer = null;
  }

  private arm(delayMs: number): void {
    this.clear();
    this.firesMs = this.dueMs;
    this.timer = this.clock.after(delayMs, () => {
      this.timer = null;
      const remainingMs = this.dueMs - this.clock.monotonic();
      if (remainingMs >= TIMER_RESOLUTION_MS) this.arm(remainingMs);
      else this.action();
    });
  }
}
