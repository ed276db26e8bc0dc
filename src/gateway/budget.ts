import assert from 'node:assert';

/** A place in a budget's queue. */
export interface Claim {
  readonly bytes: number;
  readonly sinceMs: number;
  /** Whether the claimant has sent a large request whole before. */
  readonly isProven: boolean;
  /** Runs once the bytes have been taken for the claimant. */
  granted(): void;
}

/**
 * A number of bytes that holders share, first come first served. Any claim is granted when nothing else is held, so
 * that every legal request works.
 */
export class Budget {
  private held = 0;
  private queue = new Set<Claim>();

  /** While `isCongested`, claims wait for a holder to give something back, however much room there is. */
  constructor(
    private readonly limitBytes: number,
    private readonly isCongested: () => boolean = () => false,
  ) {}

  get heldBytes(): number {
    return this.held;
  }

  get hasWaiters(): boolean {
    return this.queue.size > 0;
  }

  tryTake(bytes: number): boolean {
    if (this.queue.size > 0 || !this.fits(bytes)) return false;
    this.held += bytes;
    return true;
  }

  /** Joins the queue, after `tryTake` has failed. */
  wait(claim: Claim): void {
    this.queue.add(claim);
  }

  cancel(claim: Claim): void {
    if (this.queue.delete(claim)) this.grant();
  }

  give(bytes: number): void {
    this.held -= bytes;
    assert(this.held >= 0);
    if (this.queue.size > 0) this.grant();
  }

  /**
   * For when a holder has stalled. Those who queued along with it have often stalled too, and a client that works must
   * not wait out each of them: so proven claimants go first, and otherwise the newest.
   */
  favourTheLively(): void {
    const order = (a: Claim, b: Claim): number => Number(b.isProven) - Number(a.isProven) || b.sinceMs - a.sinceMs;
    this.queue = new Set([...this.queue].sort(order));
    this.grant();
  }

  private fits(bytes: number): boolean {
    return this.held === 0 || (this.held + bytes <= this.limitBytes && !this.isCongested());
  }

  private grant(): void {
    for (const claim of this.queue) {
      if (!this.fits(claim.bytes)) return;
      this.queue.delete(claim);
      this.held += claim.bytes;
      claim.granted();
    }
  }
}
