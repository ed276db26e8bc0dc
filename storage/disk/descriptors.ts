import fs from 'node:fs';
import { promisify } from 'node:util';
import { hasCode } from './disk.js';

export const closeDescriptor = promisify(fs.close);

/** No path ends in it. */
const DURABLE_SUFFIX = '\0';

interface Slot {
  readonly descriptor: Promise<number>;
  users: number;
}

/** Keeps the most recently used files open. A descriptor is closed only when no I/O is using it. */
export class Descriptors {
  private readonly slots = new Map<string, Slot>();

  constructor(private readonly limit: number) {}

  /** A file has up to two descriptors: a plain one, and one whose writes are durable. */
  async use<T>(
    path: string,
    isDurable: boolean,
    open: () => Promise<number>,
    action: (descriptor: number) => Promise<T>,
  ): Promise<T> {
    const key = isDurable ? path + DURABLE_SUFFIX : path;
    const slot = this.slots.get(key) ?? { descriptor: open(), users: 0 };
    this.slots.delete(key);
    this.slots.set(key, slot);
    slot.users++;
    let descriptor: number;
    try {
      descriptor = await slot.descriptor;
    } catch (error) {
      if (this.slots.get(key) === slot) this.slots.delete(key);
      // The caller will try again, and must not be kept waiting by descriptors that nobody is using.
      if (hasCode(error, 'EMFILE', 'ENFILE')) await this.forgetAll();
      throw error;
    }
    try {
      return await action(descriptor);
    } finally {
      slot.users--;
      if (slot.users === 0 && this.slots.get(key) !== slot) await closeDescriptor(descriptor);
      if (this.slots.size > this.limit) await this.drop(this.slots.keys().next().value ?? key);
    }
  }

  async forget(path: string): Promise<void> {
    await this.drop(path);
    await this.drop(path + DURABLE_SUFFIX);
  }

  async forgetAll(): Promise<void> {
    for (const key of [...this.slots.keys()]) await this.drop(key);
  }

  private async drop(key: string): Promise<void> {
    const slot = this.slots.get(key);
    this.slots.delete(key);
    if (slot?.users === 0) await closeDescriptor(await slot.descriptor);
  }
}
