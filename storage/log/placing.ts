/**
 * While the disk is the limit, a large batch is written once: straight to the place that it will have in the open segment. If it never
 * comes to that place, its blocks lie unused past the segment's end. docs/on-disk-format.md has the rules.
 */
import { copyInto } from '../../ipc/codec/bytes.js';
import { ALREADY_WRITTEN } from '../cache/placed-runs.js';
import type { Context } from '../context.js';
import { BLOCK_BYTES, ceilToBlock, floorToBlock } from '../disk/disk.js';
import { RecordKind, type RecordSource } from '../journal/format.js';
import type { Commit } from '../journal/journal.js';
import { type Pointer, pointerCodec, pointerTo } from '../journal/pointer.js';
import type { Slab } from '../journal/staging.js';
import type { Segment } from '../segments/segment.js';
import { isHidden } from './entry.js';
import type { History } from './history.js';
import type { PendingList } from './pending.js';

export interface PlacingLog extends RecordSource {
  readonly context: Context;
  readonly history: History;
  readonly pending: PendingList;
  checkpoint(): Promise<void>;
}

export interface Placed {
  readonly commit: Commit;
  /** The copy of the entry, in `slab`. */
  readonly bytes: Buffer;
  readonly slab: Slab;
}

/** Records a pointer to a copy of `entry`. Null if the journal is to take the entry itself. */
export function place(log: PlacingLog, entry: Buffer): Placed | null {
  const { journal, sizes } = log.context;
  if (entry.length < sizes.placing.entryBytes || isHidden(entry, 0) || !journal.isPressed) return null;
  const segment = segmentFor(log, entry.length);
  if (segment === null) return null;
  const position = segment.size + log.pending.bytes;
  const lead = position % BLOCK_BYTES;
  const staged = journal.stage(ceilToBlock(lead + entry.length));
  if (staged === null) return null;

  const { memory, slab } = staged;
  if (log.pending.copyEnd(memory, lead) > 0) copyInto(memory, 0, segment.file.tail());
  copyInto(memory, lead, entry);
  const pointer = pointerCodec.encode(pointerTo(entry, segment.name, position));
  const commit = journal.record(RecordKind.pointer, log, pointer);
  journal.place(commit, segment, position - lead, memory.subarray(0, floorToBlock(lead + entry.length)), slab);
  return { commit, bytes: memory.subarray(lead, lead + entry.length), slab };
}

/** Recovery removes the segments that no state lists, so a pointer may name only one that is listed. */
function segmentFor(log: PlacingLog, entryBytes: number): Segment | null {
  const { history, pending, context } = log;
  const segment = history.active;
  if (segment === null || history.settings.segmentBytes < context.sizes.placing.segmentBytes) return null;
  if (!history.fits(segment, pending.bytes + entryBytes, context.clock.now())) return null;
  if (segment.listing === 'listed') return segment;
  if (segment.listing === 'unlisted' && segment.file.writableEnd > 0) {
    segment.listing = 'requested';
    context.background.run(log.checkpoint());
  }
  return null;
}

/** Call before the entry is accepted. Only its middle has been checked, so its first block is written again. */
export function replayPlacement({ history, pending }: PlacingLog, pointer: Pointer): void {
  const segment = history.active;
  if (segment?.name !== pointer.segment) return;
  const { position, head, middleBytes } = pointer;
  if (segment.size + pending.bytes + head.length !== position) segment.mustRoll = true;
  else segment.file.placed.add(position, position + middleBytes, ALREADY_WRITTEN);
}

/** Call after a truncation. The journal still points at the blocks of the removed entries, so they are never reused. */
export function abandonTruncated({ history, pending }: PlacingLog): void {
  const segment = history.active;
  if (segment !== null && segment.file.placed.end > segment.size + pending.bytes) segment.mustRoll = true;
}
