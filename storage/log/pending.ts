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
  /** Those from `head` up to `tail`. The array is kept as it empties: a new one would outlive the young heap. */
  private entries: (PendingEntry | undefined)[] = [undefined];
  private head = 0;
  private tail = 0;

  get first(): PendingEntry | undefined {
    return this.head < this.tail ? this.entries[this.head] : undefined;
  }

  all(): PendingEntry[] {
    return this.entries.slice(this.head, this.tail) as PendingEntry[];
  }

  warm(depth: number): number {
    return depth === 0
      ? this.entries.length
      : depth === 1
        ? Number(this.entries[0] === undefined)
        : (this.first?.term ?? 0);
  }

  push(entry: PendingEntry): void {
    this.entries[this.tail++] = entry;
    this.bytes += entry.bytes.length;
    if (entry.slab) entry.slab.pendingEntries++;
  }

  shift(): void {
    this.release(this.head++);
    if (this.head > SLACK_ENTRIES && this.head * 2 > this.tail) this.entries = this.all();
    else if (this.head < this.tail) return;
    this.tail -= this.head;
    this.head = 0;
  }

  /** Removes the entries from `offset` on. */
  truncate(offset: number): void {
    while (this.tail > this.head && this.at(this.tail - 1).end > offset) {
      assert(this.at(this.tail - 1).offset >= offset, 'a truncation must not split an entry');
      this.release(--this.tail);
    }
  }

  /** The entry that holds `offset`, and as many after it as fit in `maxBytes`. */
  from(offset: RaftOffset, maxBytes: number): PendingEntry[] {
    const { head, tail } = this;
    const first = head + 1 + lastPassing(tail - head, (index) => this.at(head + index).end <= offset);
    let last = first;
    for (let bytes = 0; last < tail; last++) {
      bytes += this.at(last).bytes.length;
      if (bytes > maxBytes && last > first) break;
    }
    return this.entries.slice(first, last) as PendingEntry[];
  }

  /** Copies the last bytes of the entries to before `end` in `target`. Returns how many bytes they fall short by. */
  copyEnd(target: Buffer, end: number): number {
    let missing = end;
    for (let index = this.tail - 1; index >= this.head && missing > 0; index--) {
      const piece = this.at(index).bytes.subarray(-missing);
      missing -= piece.length;
      copyInto(target, missing, piece);
    }
    return missing;
  }

  detachFrom(slab: Slab): void {
    for (let index = this.head; index < this.tail; index++) {
      const entry = this.at(index);
      if (entry.slab !== slab) continue;
      entry.bytes = copyOf(entry.bytes);
      entry.slab = null;
      slab.pendingEntries--;
    }
  }

  private at(index: number): PendingEntry {
    return this.entries[index] as PendingEntry;
  }

  private release(index: number): void {
    const entry = this.at(index);
    this.entries[index] = undefined;
    this.bytes -= entry.bytes.length;
    if (entry.slab) entry.slab.pendingEntries--;
  }
}
