import type { Clock, Timer } from './clock.js';
import { Tickets } from './tickets.js';

export interface Expiring {
  expire(): void;
}

class Deadline implements Timer {
  constructor(
    private readonly items: Tickets<Expiring>,
    private readonly ticket: number,
  ) {}

  cancel(): void {
    this.items.delete(this.ticket);
  }
}

/** Timeouts that are rounded up to a grain, so that all which end together share one timer. */
export class Deadlines {
  private readonly slots = new Map<number, { items: Tickets<Expiring>; timer: Timer }>();

  constructor(
    private readonly clock: Clock,
    private readonly grainMs: number,
  ) {}

  add(item: Expiring, delayMs: number): Timer {
    const nowMs = this.clock.monotonic();
    const number = Math.ceil((nowMs + delayMs) / this.grainMs);
    let slot = this.slots.get(number);
    if (slot === undefined) {
      slot = {
        items: new Tickets(),
        timer: this.clock.after(number * this.grainMs - nowMs, () => this.expire(number)),
      };
      this.slots.set(number, slot);
    }
    return new Deadline(slot.items, slot.items.add(item));
  }

  stop(): void {
    for (const { timer } of this.slots.values()) timer.cancel();
    this.slots.clear();
  }

  private expire(number: number): void {
    const slot = this.slots.get(number);
    this.slots.delete(number);
    for (const item of slot?.items.takeAll() ?? []) item.expire();
  }
}
