import assert from 'node:assert';
import { copyOf } from '../../ipc/codec/bytes.js';
import { DecodeError } from '../../ipc/codec/reader.js';
import type { Context } from '../context.js';
import type { RaftOffset } from '../offsets.js';
import { Segment } from '../segments/segment.js';
import { entrySize, follows, isIntact } from './entry.js';
import { decodeSnapshot, type Snapshot } from './state.js';
import type { Install } from './types.js';

/** What an install needs of its log. */
export interface InstallTarget {
  readonly group: number;
  /** Replaces the log's history once `segments` are flushed, and takes charge of them. */
  replace(snapshot: Snapshot, segments: Segment[]): Promise<void>;
  /** The install has ended, one way or the other. */
  onEnd(): void;
}

/** Builds another replica's segments beside this one's. No state lists them until the swap, so a crash is harmless. */
export class Installation implements Install {
  readonly offset: RaftOffset;
  readonly term: number;
  readonly bytes: number;
  private readonly snapshot: Snapshot;
  private readonly segments: Segment[] = [];
  private completeCount = 0;
  private ended = false;

  constructor(
    private readonly context: Context,
    header: Buffer,
    private readonly target: InstallTarget,
  ) {
    this.snapshot = decodeSnapshot(header);
    const { committed, terms, segments, owner } = this.snapshot;
    if (owner === null || (segments.at(-1)?.end.raft ?? committed) !== committed) {
      throw new DecodeError('the snapshot does not match its segments');
    }
    this.offset = committed;
    this.term = terms.at(-1)?.term ?? 0;
    this.bytes = segments.reduce((sum, { size }) => sum + size, 0);
  }

  async write(chunk: Buffer): Promise<void> {
    const { cache, sizes } = this.context;
    const entries = copyOf(chunk);
    for (let at = 0; at < entries.length; at += entrySize(entries, at)) {
      if (!isIntact(entries, at, Math.min(entries.length, at + sizes.maxEntryBytes))) {
        throw new DecodeError('an entry of the snapshot is damaged');
      }
      while (cache.dirty.isSpent) await cache.dirty.room();
      if (this.ended) return;
      this.append(entries.subarray(at, at + entrySize(entries, at)));
    }
  }

  async finish(): Promise<void> {
    assert(!this.ended);
    if (this.completeCount < this.snapshot.segments.length) throw new DecodeError('the snapshot ends early');
    this.ended = true;
    await this.target.replace(this.snapshot, this.segments);
    this.target.onEnd();
  }

  abort(): void {
    if (this.ended) return;
    this.ended = true;
    for (const segment of this.segments) segment.discard();
    this.target.onEnd();
  }

  private append(entry: Buffer): void {
    const expected = this.snapshot.segments[this.completeCount];
    if (!expected) throw new DecodeError('the snapshot has more entries than it announced');
    this.segments[this.completeCount] ??= Segment.empty(this.context, this.target.group, expected.base, expected);
    const segment = this.segments[this.completeCount] as Segment;
    if (!follows(segment, entry, 0, segment.compacted)) throw new DecodeError('the snapshot has entries out of order');
    segment.append(entry);
    if (segment.size < expected.size) return;
    const { end } = expected;
    const endsRight = segment.compacted ? expected.sealed && segment.kafka <= end.kafka : segment.raft === end.raft;
    if (segment.size > expected.size || !endsRight) throw new DecodeError('a segment is not as the snapshot announced');
    if (expected.sealed) segment.seal(end);
    this.completeCount++;
  }
}
