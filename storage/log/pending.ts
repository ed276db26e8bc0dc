import assert from 'node:assert';
import { copyInto, copyOf } from '../../ipc/codec/bytes.js';
import type { Slab } from '../journal/staging.js';
import { advance, type RaftOffset } from '../offsets.js';
import { lastPassing } from '../search.js';
import { DATA_TYPE, type Entry, entrySpan, entryTerm, entryType, HIDDEN_HEADER_BYTES } from './entry.js';

export class PendingEntry implements Entry {
  readonly end: RaftOffset;
  readonly term: number;
  readonly type: number;

  /** `slab` is null if `bytes` lie on the heap. */
  constructor(
    readonly offset: RaftOffset,
    public bytes: Buffer,
    public slab: Slab | null,
  ) {
    this.end = advance(offset, entrySpan(bytes, 0));
    this.term = entryTerm(bytes, 0);
    this.type = entryType(bytes, 0);
  }

  get payload(): Buffer {
    return this.type === DATA_TYPE ? this.bytes : this.bytes.subarray(HIDDEN_HEADER_BYTES);
  }
}

const SLACK_ENTRIES = 64;

/** The entries of one log that are not yet committed. */
export class PendingList {
  bytes = 0;
  private entries: PendingEntry[] = [];
  private head = 0;

  get first(): PendingEntry | undefined {
    return this.entries[this.head];
  }

  all(): PendingEntry[] {
    return this.entries.slice(this.head);
  }

  push(entry: PendingEntry): void {
    this.entries.push(entry);
    this.bytes += entry.bytes.length;
    if (entry.slab) entry.slab.pendingEntries++;
  }

  shift(): void {
    this.release(this.entries[this.head++] as PendingEntry);
    if (this.head === this.entries.length || (this.head > SLACK_ENTRIES && this.head * 2 > this.entries.length)) {
      this.entries = this.all();
      this.head = 0;
    }
  }

  /** Removes the entries from `offset` on. */
  truncate(offset: number): void {
    while (this.entries.length > this.head && (this.entries.at(-1) as PendingEntry).end > offset) {
      const entry = this.entries.pop() as PendingEntry;
      assert(entry.offset >= offset, 'a truncation must not split an entry');
      this.release(entry);
    }
  }

  /** The entry that holds `offset`, and as many after it as fit in `maxBytes`. */
  from(offset: RaftOffset, maxBytes: number): PendingEntry[] {
    const { entries } = this;
    const before = lastPassing(entries.length, (index) => (entries[index] as PendingEntry).end <= offset);
    const first = Math.max(this.head, before + 1);
    let last = first;
    for (let bytes = 0; last < entries.length; last++) {
      bytes += (entries[last] as PendingEntry).bytes.length;
      if (bytes > maxBytes && last > first) break;
    }
    return entries.slice(first, last);
  }

  /** Copies the last bytes of the entries to before `end` in `target`. Returns how many bytes they fall short by. */
  copyEnd(target: Buffer, end: number): number {
    let missing = end;
    for (let index = this.entries.length - 1; index >= this.head && missing > 0; index--) {
      const piece = (this.entries[index] as PendingEntry).bytes.subarray(-missing);
      missing -= piece.length;
      copyInto(target, missing, piece);
    }
    return missing;
  }

  detachFrom(slab: Slab): void {
    for (let index = this.head; index < this.entries.length; index++) {
      const entry = this.entries[index] as PendingEntry;
      if (entry.slab !== slab) continue;
      entry.bytes = copyOf(entry.bytes);
      entry.slab = null;
      slab.pendingEntries--;
    }
  }

  private release(entry: PendingEntry): void {
    this.bytes -= entry.bytes.length;
    if (entry.slab) entry.slab.pendingEntries--;
  }
}
