import assert from 'node:assert';

/** A place in a budget's queue. */
export interface Claim {
  readonly bytes: number;
  /** Runs once the bytes have been taken for the claimant. */
  granted(): void;
}

/**
 * A number of bytes that holders share, first come first served. A claim larger than the whole budget is granted
 * when nothing else is held, so that every legal request works.
 */
export class Budget {
  private held = 0;
  private readonly queue = new Set<Claim>();

  constructor(readonly limitBytes: number) {}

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

  /** Counts bytes that are in memory already, even past the limit. */
  force(bytes: number): void {
    this.held += bytes;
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

  private fits(bytes: number): boolean {
    return this.held === 0 || this.held + bytes <= this.limitBytes;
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
