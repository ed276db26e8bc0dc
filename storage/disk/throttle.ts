/**
 * Caps background I/O across every thread that shares `counter`. Node's file threads serve the whole process, and
 * one of them must always be free for each journal.
 */
export class Throttle {
  private readonly running: Int32Array;
  private readonly waiting: (() => void)[] = [];
  private readonly urgent: (() => void)[] = [];
  private wasUrgent = false;
  private sleeping = false;

  constructor(
    counter: SharedArrayBuffer,
    private readonly limit: number,
  ) {
    this.running = new Int32Array(counter);
  }

  /** Urgent operations have a queue of their own, which takes turns with the other. */
  async run<T>(operation: () => Promise<T>, isUrgent = false): Promise<T> {
    if (this.isAwaited || !this.tryAcquire()) {
      await new Promise<void>((resolve) => {
        (isUrgent ? this.urgent : this.waiting).push(resolve);
        this.admit();
      });
    }
    try {
      return await operation();
    } finally {
      Atomics.sub(this.running, 0, 1);
      // Waking the sleepers, this thread among them, gives every thread a chance at the free slot.
      Atomics.notify(this.running, 0);
    }
  }

  private get isAwaited(): boolean {
    return this.waiting.length + this.urgent.length > 0;
  }

  private tryAcquire(): boolean {
    for (;;) {
      const count = Atomics.load(this.running, 0);
      if (count >= this.limit) return false;
      if (Atomics.compareExchange(this.running, 0, count, count + 1) === count) return true;
    }
  }

  private admit(): void {
    while (!this.sleeping && this.isAwaited) {
      if (this.tryAcquire()) {
        this.wasUrgent = this.urgent.length > 0 && (!this.wasUrgent || this.waiting.length === 0);
        (this.wasUrgent ? this.urgent : this.waiting).shift()?.();
        continue;
      }
      const count = Atomics.load(this.running, 0);
      if (count < this.limit) continue;
      const wait = Atomics.waitAsync(this.running, 0, count);
      if (!wait.async) continue;
      this.sleeping = true;
      // A pending wait does not keep a thread alive, but a timer does.
      const keepAlive = setInterval(() => Atomics.notify(this.running, 0), 1000);
      void wait.value.then(() => {
        clearInterval(keepAlive);
        this.sleeping = false;
        this.admit();
      });
    }
  }
}
