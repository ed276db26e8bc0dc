const GROUP_BITS = 5;
const GROUP_MASK = (1 << GROUP_BITS) - 1;

interface Group<Page> {
  readonly number: number;
  readonly pages: (Page | undefined)[];
  count: number;
}

/**
 * One file's cached pages, by index. Neighbours share an entry of the map, because they are mostly asked for in turn,
 * and each search of a large map misses the processor's cache.
 */
export class PageTable<Page> {
  private readonly groups = new Map<number, Group<Page>>();
  private recent: Group<Page> | undefined;

  get isEmpty(): boolean {
    return this.groups.size === 0;
  }

  get(index: number): Page | undefined {
    return this.groupOf(index)?.pages[index & GROUP_MASK];
  }

  /** The place must be empty. */
  add(index: number, page: Page): void {
    let group = this.groupOf(index);
    if (group === undefined) {
      group = { number: index >> GROUP_BITS, pages: new Array(GROUP_MASK + 1), count: 0 };
      this.groups.set(group.number, group);
    }
    group.pages[index & GROUP_MASK] = page;
    group.count++;
  }

  /** The place must be taken. */
  delete(index: number): void {
    const group = this.groupOf(index) as Group<Page>;
    group.pages[index & GROUP_MASK] = undefined;
    if (--group.count > 0) return;
    this.groups.delete(group.number);
    this.recent = undefined;
  }

  /** Pages may be deleted meanwhile. */
  *values(): Generator<Page> {
    for (const { pages } of this.groups.values()) for (const page of pages) if (page !== undefined) yield page;
  }

  private groupOf(index: number): Group<Page> | undefined {
    if (this.recent?.number !== index >> GROUP_BITS) this.recent = this.groups.get(index >> GROUP_BITS);
    return this.recent;
  }
}
