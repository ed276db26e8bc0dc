/**
 * A ring's memory: control slots, then entries. An entry is one 32-bit word, `length << 3 | kind`, and `length` bytes
 * padded to a word. No entry wraps around the end. Positions count bytes for ever, modulo 2^32.
 */
import assert from 'node:assert';

/** Indexes of control words. Each side stores to its own cache line. */
export const Slot = { published: 0, writerAsleep: 16, consumed: 32, readerAsleep: 48 } as const;

export const Kind = {
  frame: 0,
  /** Fills the rest of the ring, so that the next entry starts at its beginning. */
  padding: 1,
  /** Holds the length of a frame that follows in fragments. */
  announcement: 2,
  fragment: 3,
  end: 4,
} as const;

export const KIND_BITS = 3;
export const WORD_BYTES = 4;

const CONTROL_BYTES = 256;
const DEFAULT_CAPACITY_BYTES = 4 << 20;

/** The memory for one direction. Give it to one `RingWriter` and one `RingReader`. */
export function createRing(capacityBytes = DEFAULT_CAPACITY_BYTES): SharedArrayBuffer {
  assert(capacityBytes >= 64 && capacityBytes <= 1 << 28 && (capacityBytes & (capacityBytes - 1)) === 0);
  return new SharedArrayBuffer(CONTROL_BYTES + capacityBytes);
}

/** Bytes published and not yet consumed. Any thread may ask. */
export function depthOf(ring: SharedArrayBuffer): number {
  const slots = new Int32Array(ring);
  const consumed = Atomics.load(slots, Slot.consumed);
  return (Atomics.load(slots, Slot.published) - consumed) | 0;
}

export function entryBytes(length: number): number {
  return (length + 2 * WORD_BYTES - 1) & -WORD_BYTES;
}

/** One thread's views of a ring. */
export class RingMemory {
  readonly slots: Int32Array;
  readonly words: Int32Array;
  readonly bytes: Buffer;

  constructor(ring: SharedArrayBuffer) {
    this.slots = new Int32Array(ring, 0, CONTROL_BYTES / WORD_BYTES);
    this.words = new Int32Array(ring, CONTROL_BYTES);
    this.bytes = Buffer.from(ring, CONTROL_BYTES);
  }

  /** Stores a position, and pays for a wake-up only if the other side has said that it sleeps. */
  announce(slot: number, position: number, asleepSlot: number): void {
    Atomics.store(this.slots, slot, position);
    if (Atomics.exchange(this.slots, asleepSlot, 0) === 1) Atomics.notify(this.slots, asleepSlot);
  }

  /**
   * Calls `wake` once `slot` has moved on from `seen`, or sooner. The wait is on the flag, not the position: an old
   * announcement may lower the flag at any moment, and no later one would then notify.
   */
  sleep(slot: number, seen: number, asleepSlot: number, wake: () => void): void {
    Atomics.store(this.slots, asleepSlot, 1);
    const wait = Atomics.load(this.slots, slot) === seen ? Atomics.waitAsync(this.slots, asleepSlot, 1) : null;
    if (wait?.async) wait.value.then(wake);
    else setImmediate(wake);
  }
}
