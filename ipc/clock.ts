export interface Timer {
  cancel(): void;
}

/** Time, as shard and storage code sees it. A simulation supplies its own. */
export interface Clock {
  /** Milliseconds since 1970, for what is stored or shown. It can jump. */
  now(): number;
  /** Milliseconds that never go back, for timeouts. */
  monotonic(): number;
  after(delayMs: number, action: () => void): Timer;
  /** Runs `action` once this turn of the event loop has taken all its input. Batching hangs on this. */
  soon(action: () => void): void;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(delayMs, action) {
    const timeout = setTimeout(action, Math.min(delayMs, LONGEST_TIMEOUT_MS));
    return { cancel: () => clearTimeout(timeout) };
  },
  soon: (action) => void setImmediate(action),
};

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** Lets other work run, between the slices of a long task. */
export function nextTurn(clock: Clock): Promise<void> {
  return new Promise((resolve) => clock.soon(resolve));
}
