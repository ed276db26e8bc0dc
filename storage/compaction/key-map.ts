import { hash } from 'node:crypto';

const HEADER_BYTES = 8;
const SLOT_BYTES = 24;
const SLOT_WORDS = SLOT_BYTES / 4;
const KEY_WORDS = 4;
const MAX_LOAD = 0.8;
const MIN_SLOTS = 8;

/** All zeroes for an empty map. */
export type KeyMemory = Uint8Array<SharedArrayBuffer>;

/**
 * The latest offset of each key, in shared memory of a fixed size. A key is known by 128 bits of its SHA-256, so that
 * no producer can craft a key that deletes another.
 */
export class KeyMap {
  private readonly words: Int32Array;
  /** A slot's offset is stored plus one, so that zeroed memory is empty. */
  private readonly numbers: Float64Array;
  private readonly slotCount: number;
  private readonly digest = new Int32Array(KEY_WORDS);

  constructor({ buffer, byteOffset, byteLength }: KeyMemory) {
    this.words = new Int32Array(buffer, byteOffset, byteLength / 4);
    this.numbers = new Float64Array(buffer, byteOffset, byteLength / 8);
    this.slotCount = (byteLength - HEADER_BYTES) / SLOT_BYTES;
  }

  /** The memory for `keyCount` keys, or for as many as fit in `maxBytes`. */
  static bytesFor(keyCount: number, maxBytes: number): number {
    const slots = Math.min(Math.ceil(keyCount / MAX_LOAD) + 1, Math.floor(maxBytes / SLOT_BYTES));
    return HEADER_BYTES + Math.max(MIN_SLOTS, slots) * SLOT_BYTES;
  }

  /** False if the key is new and the map is full. */
  set(key: Buffer, offset: number): boolean {
    const at = this.find(key);
    if (this.offsetAt(at) < 0) {
      const count = this.words[0] as number;
      if (count >= this.slotCount * MAX_LOAD) return false;
      this.words[0] = count + 1;
      this.words.set(this.digest, at);
    }
    this.numbers[(at + KEY_WORDS) / 2] = offset + 1;
    return true;
  }

  /** -1 for a key that was never set. */
  get(key: Buffer): number {
    return this.offsetAt(this.find(key));
  }

  private offsetAt(at: number): number {
    return (this.numbers[(at + KEY_WORDS) / 2] as number) - 1;
  }

  /** The first word of the key's slot, or of the empty slot where it belongs. */
  private find(key: Buffer): number {
    const { words, digest, slotCount } = this;
    // A string is several times quicker to come by than a buffer.
    const text = hash('sha256', key, 'binary');
    for (let i = 0; i < KEY_WORDS * 4; i++) digest[i >> 2] = ((digest[i >> 2] as number) << 8) | text.charCodeAt(i);
    for (let slot = ((digest[0] as number) >>> 0) % slotCount; ; slot = (slot + 1) % slotCount) {
      const at = HEADER_BYTES / 4 + slot * SLOT_WORDS;
      if (this.offsetAt(at) < 0 || digest.every((word, i) => words[at + i] === word)) return at;
    }
  }
}
