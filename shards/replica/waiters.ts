import type { Waiter } from '../machines/machine.js';

interface Place {
  readonly position: number;
  readonly waiter: Waiter;
  next: Place | null;
}

/** Waiters in order of the position that each waits for: a log offset, or a round of confirmation. */
export class Waiters {
  private first: Place | null = null;
  private last: Place | null = null;

  warm(): number {
    return Number(this.first === null);
  }

  add(position: number, waiter: Waiter): void {
    const place = { position, waiter, next: null };
    if (this.last === null) this.first = place;
    else this.last.next = place;
    this.last = place;
  }

  /** A waiter may add another as it is settled. */
  settleThrough(position: number): void {
    for (let place = this.first; place !== null && place.position <= position; place = this.first) {
      this.first = place.next;
      if (place.next === null) this.last = null;
      place.next = null;
      place.waiter.settle(true);
    }
  }

  abandon(): void {
    const { first } = this;
    this.first = null;
    this.last = null;
    for (let place = first; place !== null; place = place.next) place.waiter.settle(false);
  }
}
