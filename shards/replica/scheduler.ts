import type { Clock, Timer } from '../../ipc/clock.js';

const TICK_MS = 25;

export interface Scheduled {
  /** Whether it is already on the list for this turn. */
  isDue: boolean;
  /** Runs once at the end of a turn in which it asked. */
  flush(): void;
  /** Returns whether to tick again. */
  tick(nowMs: number): boolean;
}

/** One callback a turn and one timer serve all the replicas of a shard. No timer runs while every group sleeps. */
export class Scheduler {
  private due: Scheduled[] = [];
  private readonly awake = new Set<Scheduled>();
  private timer: Timer | null = null;
  private stopped = false;

  constructor(private readonly clock: Clock) {}

  flushSoon(item: Scheduled): void {
    if (item.isDue) return;
    item.isDue = true;
    if (this.due.push(item) === 1) this.clock.soon(this.flush);
  }

  wake(item: Scheduled): void {
    this.awake.add(item);
    if (!this.stopped) this.timer ??= this.clock.after(TICK_MS, this.tickSoon);
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
  }

  private readonly flush = (): void => {
    const { due } = this;
    this.due = [];
    for (const item of due) {
      item.isDue = false;
      item.flush();
    }
  };

  /** Timers run before input is read. After a pause, the answers that are waiting must be seen first. */
  private readonly tickSoon = (): void => this.clock.soon(this.tick);

  private readonly tick = (): void => {
    const nowMs = this.clock.monotonic();
    const items = [...this.awake];
    this.awake.clear();
    this.timer = null;
    for (const item of items) if (item.tick(nowMs)) this.wake(item);
  };
}
