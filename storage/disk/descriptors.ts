import fs from 'node:fs';
import { promisify } from 'node:util';
import { hasCode } from './disk.js';

export const closeDescriptor = promisify(fs.close);

interface Slot {
  readonly descriptor: Promise<number>;
  users: number;
}

/** Keeps the most recently used files open. A descriptor is closed only when no I/O is using it. */
export class Descriptors {
  private readonly slots = new Map<string, Slot>();

  constructor(private readonly limit: number) {}

  async use<T>(path: string, open: () => Promise<number>, action: (descriptor: number) => Promise<T>): Promise<T> {
    const slot = this.slots.get(path) ?? { descriptor: open(), users: 0 };
    this.slots.delete(path);
    this.slots.set(path, slot);
    slot.users++;
    let descriptor: number;
    try {
      descriptor = await slot.descriptor;
    } catch (error) {
      if (this.slots.get(path) === slot) this.slots.delete(path);
      // The caller will try again, and must not be kept waiting by descriptors that nobody is using.
      if (hasCode(error, 'EMFILE', 'ENFILE')) await this.forgetAll();
      throw error;
    }
    try {
      return await action(descriptor);
    } finally {
      slot.users--;
      if (slot.users === 0 && this.slots.get(path) !== slot) await closeDescriptor(descriptor);
      if (this.slots.size > this.limit) await this.forget(this.slots.keys().next().value ?? path);
    }
  }

  async forget(path: string): Promise<void> {
    const slot = this.slots.get(path);
    this.slots.delete(path);
    if (slot?.users === 0) await closeDescriptor(await slot.descriptor);
  }

  async forgetAll(): Promise<void> {
    for (const path of [...this.slots.keys()]) await this.forget(path);
  }
}
