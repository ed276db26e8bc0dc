import type { Waiter } from '../machines/machine.js';

/** Waiters in order of the position that each waits for: a log offset, or a round of confirmation. */
export class Waiters {
  private positions: number[] = [];
  private waiters: Waiter[] = [];
  private first = 0;

  add(position: number, waiter: Waiter): void {
    this.positions.push(position);
    this.waiters.push(waiter);
  }

  /** A waiter may add another as it is settled. */
  settleThrough(position: number): void {
    while (this.first < this.waiters.length && (this.positions[this.first] as number) <= position) {
      (this.waiters[this.first++] as Waiter).settle(true);
    }
    if (this.first === 0 || this.first * 2 < this.waiters.length) return;
    this.positions = this.positions.slice(this.first);
    this.waiters = this.waiters.slice(this.first);
    this.first = 0;
  }

  abandon(): void {
    const abandoned = this.waiters.slice(this.first);
    this.positions = [];
    this.waiters = [];
    this.first = 0;
    for (const waiter of abandoned) waiter.settle(false);
  }
}
