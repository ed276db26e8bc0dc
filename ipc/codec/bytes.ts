/** Byte-level helpers for hot paths. */
import { noteGarbage } from '../garbage.js';

const TWO_TO_32 = 2 ** 32;
const TWO_TO_63 = 2 ** 63;

export const EMPTY: Buffer = Buffer.alloc(0);

export function readInt64(source: Buffer, at: number): number {
  return source.readInt32BE(at) * TWO_TO_32 + source.readUInt32BE(at + 4);
}

export function writeInt64(target: Buffer, value: number, at: number): void {
  // The largest int64 is read as 2^63, which would wrap around to the smallest.
  const high = value >= TWO_TO_63 ? 0x7fffffff : Math.floor(value / TWO_TO_32);
  writeInt32(target, high, at);
  writeInt32(target, value >= TWO_TO_63 ? -1 : value | 0, at + 4);
}

/** Takes signed and unsigned values alike. The caller has checked the bounds. */
export function writeInt32(target: Buffer, value: number, at: number): void {
  target[at] = value >>> 24;
  target[at + 1] = value >>> 16;
  target[at + 2] = value >>> 8;
  target[at + 3] = value;
}

/**
 * Copies all of `source` to `target` at `at`. With shared memory on either side, `set` and `copy` move a byte at a
 * time unless both sides are aligned alike; `fill` is a plain memcpy, at the price of a native call.
 */
export function copyInto(target: Buffer, at: number, source: Uint8Array): void {
  if (source.length < 128) target.set(source, at);
  else target.fill(source, at, at + source.length);
}

/** A private copy of `source`, which may lie in shared memory. */
export function copyOf(source: Uint8Array): Buffer {
  const copy = noteGarbage(Buffer.allocUnsafe(source.length));
  copyInto(copy, 0, source);
  return copy;
}
