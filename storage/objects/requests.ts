import type { StoreError } from './object-store.js';

/** For a whole request with its retries: an object of 32 MiB then needs a link of about 5 Mbit/s. */
const DEADLINE_MS = 60_000;

/** Gives each request to a service a deadline and an error of our own, and abandons them all on closing. */
export class Requests {
  private readonly running = new Set<AbortController>();
  private closed = false;

  constructor(private readonly explain: (error: unknown) => StoreError) {}

  async run<T>(request: (abortSignal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const timeout = setTimeout(() => controller.abort(new Error(`no answer in ${DEADLINE_MS / 1000} s`)), DEADLINE_MS);
    this.running.add(controller);
    if (this.closed) this.close();
    try {
      return await request(controller.signal);
    } catch (error) {
      throw this.explain(controller.signal.reason ?? error);
    } finally {
      clearTimeout(timeout);
      this.running.delete(controller);
    }
  }

  close(): void {
    this.closed = true;
    for (const controller of this.running) controller.abort(new Error('the node is stopping'));
  }
}

/** One line. A refused connection to a name with several addresses has only a code. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.message.split('\n')[0] || ('code' in error ? String(error.code) : error.name);
}
