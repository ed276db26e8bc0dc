/** How many ids one trip to the controller yields. Those unused at a restart are never given out. */
export const PRODUCER_ID_BLOCK = 1000;

/** Hands out producer ids from blocks that the controller has reserved. */
export class ProducerIds {
  private nextId = 0;
  private left = 0;
  private refill: Promise<boolean> | null = null;

  /** `reserve` resolves to the first id of a new block, or to null if the controller is out of reach. */
  constructor(private readonly reserve: () => Promise<number | null>) {}

  /** An id that the cluster has never used, or null if the controller is out of reach. */
  async next(): Promise<number | null> {
    while (this.left === 0) {
      this.refill ??= this.takeBlock();
      if (!(await this.refill)) return null;
    }
    this.left--;
    return this.nextId++;
  }

  private async takeBlock(): Promise<boolean> {
    const first = await this.reserve();
    this.refill = null;
    if (first === null) return false;
    this.nextId = first;
    this.left = PRODUCER_ID_BLOCK;
    return true;
  }
}
