import { sleep } from '#ipc/clock.js';
import { StoreError } from '#storage/objects/object-store.js';

const PIECE_BYTES = 1000;

/** A bucket in memory on a simulated clock. */
export class SimulatedBucket {
  requests = { put: 0, get: 0, list: 0, remove: 0 };
  /** Every request fails with this `StoreFault` while it is set. */
  fault = null;
  /** The share of requests that fail. Half of the writes among them take effect all the same, some much later. */
  failureRate = 0;
  maxLatencyMs = 5;
  /** Called with the kind and key of each request, before it takes effect and again after. It may return a promise. */
  onStep = () => {};

  constructor(clock, random = clock.random, objects = new Map()) {
    Object.assign(this, { clock, random, objects });
  }

  keys(prefix = '') {
    return [...this.objects.keys()].filter((key) => key.startsWith(prefix)).sort();
  }

  /** `callerClock` delivers the answers, so that a process that has been killed gets none. */
  connect(callerClock = this.clock) {
    const { objects } = this;
    const connection = { closed: false };
    const request = (kind, key, effect) =>
      this.#request(connection, kind, key, effect).finally(() => sleep(callerClock, this.random() * this.maxLatencyMs));
    const write = (key, body, replace) => {
      const copy = Buffer.concat([body].flat());
      return request('put', key, () => (replace || !objects.has(key)) && Boolean(objects.set(key, copy)));
    };
    const list = (folder) => {
      const entries = new Map();
      for (const key of this.keys(folder)) {
        const [name, inner] = key.slice(folder.length).split('/');
        entries.set(name, { name, bytes: inner === undefined ? objects.get(key).length : null });
      }
      return entries.values();
    };
    return {
      url: 'simulated://bucket',
      put: async (key, body) => void (await write(key, body, true)),
      putIfAbsent: (key, body) => write(key, body, false),
      get: (key, { position, bytes } = { position: 0, bytes: Infinity }) =>
        request('get', key, () =>
          objects.has(key) ? Buffer.from(objects.get(key).subarray(position, position + bytes)) : null,
        ),
      async stream(key, range, take) {
        const bytes = await this.get(key, range);
        for (let at = 0; at < bytes?.length; at += PIECE_BYTES) {
          take(bytes.subarray(at, at + PIECE_BYTES));
          // A piece is good for its call only.
          bytes.subarray(at, at + PIECE_BYTES).fill(0);
        }
        return bytes !== null;
      },
      async *list(folder) {
        yield* await request('list', folder, () => list(folder));
      },
      remove: (key) => request('remove', key, () => void objects.delete(key)),
      close() {
        connection.closed = true;
      },
    };
  }

  async #request(connection, kind, key, effect) {
    const { clock, random } = this;
    const failure = (fault) => new StoreError(fault, `The simulated store is ${fault}.`);
    if (connection.closed) throw failure('unavailable');
    this.requests[kind]++;
    await sleep(clock, random() * this.maxLatencyMs);
    await this.onStep(kind, key);
    if (this.fault !== null) throw failure(this.fault);
    if (random() < this.failureRate) {
      if (random() < 0.5) clock.after(random() ** 4 * 5000, effect);
      throw failure('unavailable');
    }
    const result = effect();
    await this.onStep(kind, key);
    if (connection.closed) throw failure('unavailable');
    return result;
  }
}
