import type { Clock, Timer } from '../../ipc/clock.js';

/** A timeout that is cheap to push back, as every heartbeat does: the timer is moved only when it fires too early. */
export class Deadline {
  private timer: Timer | null = null;
  private firesMs = 0;
  private dueMs = 0;

  constructor(
    private readonly clock: Clock,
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
      if (this.dueMs > this.firesMs) this.arm(Math.max(0, this.dueMs - this.clock.monotonic()));
      else this.action();
    });
  }
}
