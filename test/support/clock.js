import { seededRandom } from './random.js';

const START_OF_TIME_MS = Date.UTC(2030, 0, 1);
/** Node reports unhandled rejections, and test timeouts fire, only when the real event loop turns. */
const EVENTS_PER_REAL_TURN = 5000;
const resolved = Promise.resolve();

class Scheduled {
  constructor(atMs, order, action) {
    this.atMs = atMs;
    this.order = order;
    this.action = action;
  }

  cancel() {
    this.action = null;
  }

  precedes(other) {
    return this.atMs < other.atMs || (this.atMs === other.atMs && this.order < other.order);
  }
}

/**
 * A deterministic `Clock`. Time moves only inside `advance`, `run` and `until`. Events run in order of time, then of
 * scheduling, and every promise continuation runs before the next event.
 */
export class SimulatedClock {
  /** Added to `now()`, to imitate a wall clock that is set. */
  skewMs = 0;
  eventCount = 0;
  #elapsedMs = 0;
  #order = 0;
  #heap = [];

  constructor(seed = 1) {
    this.random = seededRandom(seed);
  }

  now() {
    return START_OF_TIME_MS + Math.floor(this.#elapsedMs) + this.skewMs;
  }

  monotonic() {
    return this.#elapsedMs;
  }

  after(delayMs, action) {
    return this.#insert(new Scheduled(this.#elapsedMs + Math.max(0, delayMs), this.#order++, action));
  }

  soon(action) {
    this.after(0, action);
  }

  /** Puts `actions`, in order, before everything that is due now. */
  ahead(actions) {
    for (const action of actions.toReversed()) this.#insert(new Scheduled(this.#elapsedMs, -++this.#order, action));
  }

  /** Runs all that is due within `durationMs`. */
  async advance(durationMs = 0) {
    await this.#runEvents(() => false, durationMs);
  }

  /** Runs until `condition()` holds, and throws if it does not within `limitMs`. */
  async until(condition, limitMs = 600_000) {
    if (!(await this.#runEvents(condition, limitMs))) {
      throw new Error(`still waiting after ${limitMs} simulated ms for ${condition}`);
    }
  }

  /** Runs until `promise` settles, and returns its result. */
  async run(promise, limitMs = 600_000) {
    let settled = false;
    const note = () => {
      settled = true;
    };
    Promise.resolve(promise).then(note, note);
    await this.until(() => settled, limitMs);
    return promise;
  }

  #runEvents(condition, limitMs) {
    const deadlineMs = this.#elapsedMs + limitMs;
    return new Promise((resolve, reject) => {
      // A tick that is queued from a microtask runs only when no microtask is left, and costs far less than a turn.
      const afterMicrotasks = () => process.nextTick(step);
      const step = () => {
        try {
          if (condition()) return resolve(true);
          const event = this.#takeDue(deadlineMs);
          this.#elapsedMs = Math.max(this.#elapsedMs, event?.atMs ?? deadlineMs);
          if (event === null) return resolve(false);
          event.action();
          if (++this.eventCount % EVENTS_PER_REAL_TURN === 0) setImmediate(step);
          else resolved.then(afterMicrotasks);
        } catch (error) {
          reject(error);
        }
      };
      resolved.then(afterMicrotasks);
    });
  }

  #insert(event) {
    const heap = this.#heap;
    let at = heap.length;
    for (; at > 0 && event.precedes(heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = event;
    return event;
  }

  #takeDue(deadlineMs) {
    while (this.#heap.length > 0 && this.#heap[0].atMs <= deadlineMs) {
      const event = this.#takeFirst();
      if (event.action !== null) return event;
    }
    return null;
  }

  #takeFirst() {
    const heap = this.#heap;
    const first = heap[0];
    const moved = heap.pop();
    if (heap.length === 0) return first;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && heap[child + 1].precedes(heap[child])) child++;
      if (!heap[child].precedes(moved)) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = moved;
    return first;
  }
}
