import { type Clock, nextTurn } from '../ipc/clock.js';

/** Time for inflating in one turn of the loop. A few kilobytes can inflate to 64 MiB, and a silent shard is taken for dead. */
export class Ration {
  private spentMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly limitMs: number,
  ) {}

  get isSpent(): boolean {
    return this.spentMs >= this.limitMs;
  }

  spend<T>(action: () => T): T {
    const startedMs = this.clock.monotonic();
    if (this.spentMs === 0) this.clock.soon(this.renew);
    const result = action();
    this.spentMs += this.clock.monotonic() - startedMs;
    return result;
  }

  /** Callers resume one by one, so each sees what those before it have spent. */
  async wait(): Promise<void> {
    do await nextTurn(this.clock);
    while (this.isSpent);
  }

  private readonly renew = (): void => {
    this.spentMs = 0;
  };
}
