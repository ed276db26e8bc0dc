const MAX_TICKET = 0x3fffffff;
const INITIAL_SLOTS = 8;

/**
 * Short-lived items under positive numbers that are not soon reused. A Map or Set would do, but each table that it
 * outgrows points to the next and still lists its items, so one that is promoted keeps them all from dying young.
 */
export class Tickets<Item> {
  private items: (Item | undefined)[] = new Array(INITIAL_SLOTS).fill(undefined);
  private tickets = new Int32Array(INITIAL_SLOTS);
  private count = 0;
  private last = 0;

  add(item: Item): number {
    if (++this.count * 2 > this.items.length) this.grow();
    const mask = this.items.length - 1;
    do this.last = (this.last % MAX_TICKET) + 1;
    while (this.items[this.last & mask] !== undefined);
    this.items[this.last & mask] = item;
    this.tickets[this.last & mask] = this.last;
    return this.last;
  }

  get(ticket: number): Item | undefined {
    const slot = ticket & (this.items.length - 1);
    return this.tickets[slot] === ticket ? this.items[slot] : undefined;
  }

  delete(ticket: number): void {
    if (this.get(ticket) === undefined) return;
    this.items[ticket & (this.items.length - 1)] = undefined;
    this.count--;
  }

  /** Removes all the items, and returns them in the order of their tickets. */
  takeAll(): Item[] {
    const held = [...this.tickets].filter((ticket, slot) => ticket > 0 && this.items[slot] !== undefined);
    const items = held.sort((a, b) => a - b).map((ticket) => this.get(ticket) as Item);
    this.items.fill(undefined);
    this.count = 0;
    return items;
  }

  private grow(): void {
    const { items, tickets } = this;
    this.items = new Array(2 * items.length).fill(undefined);
    this.tickets = new Int32Array(2 * items.length);
    tickets.forEach((ticket, slot) => {
      if (items[slot] === undefined) return;
      this.items[ticket & (this.items.length - 1)] = items[slot];
      this.tickets[ticket & (this.items.length - 1)] = ticket;
    });
  }
}
