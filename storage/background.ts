import { type Clock, sleep } from '../ipc/clock.js';
import { hasCode, isOutOfSpace } from './disk/disk.js';

const RETRY_MS = 100;

/** The work that a store does unasked: none of it may fail silently, and all of it ends before the store closes. */
export class Background {
  /** Set when the store begins to close, so that nothing waits for space any longer. */
  closing = false;
  private readonly running = new Set<Promise<void>>();

  constructor(
    private readonly clock: Clock,
    readonly fail: (error: Error) => void,
    private readonly onOutOfSpace: () => void,
  ) {}

  /** The result resolves when `task` has settled, and never rejects. */
  run(task: Promise<unknown>): Promise<void> {
    const finish = (): void => void this.running.delete(tracked);
    const tracked: Promise<void> = task.then(finish, (error) => {
      finish();
      this.fail(error);
    });
    this.running.add(tracked);
    return tracked;
  }

  async settle(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }

  /** Repeats an operation that failed for want of space or descriptors. */
  async patiently<T>(operation: () => Promise<T>, mayRepeat = (_: unknown): boolean => true): Promise<T> {
    for (;;) {
      try {
        return await operation();
      } catch (error) {
        if (!mayRepeat(error)) throw error;
        await this.awaitRelief(error);
      }
    }
  }

  /** A flush that ran out of space may have lost data, so it is repeated only if it could not open its file. */
  flush(operation: () => Promise<void>): Promise<void> {
    return this.patiently(operation, (error) => !isOutOfSpace(error));
  }

  /** Resolves when it is worth trying again after `error`, and rejects with it if it never will be. */
  async awaitRelief(error: unknown): Promise<void> {
    if (this.closing) throw error;
    if (isOutOfSpace(error)) this.onOutOfSpace();
    else if (!hasCode(error, 'EMFILE', 'ENFILE')) throw error;
    await sleep(this.clock, RETRY_MS);
  }
}
