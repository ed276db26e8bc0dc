/** The CPU work of compaction, which runs on the pool: one chunk of batches at a time. */
import { copyInto } from '../../ipc/codec/bytes.js';
import type { Task } from '../../ipc/pool.js';
import * as header from '../../ipc/records/batch.js';
import { RecordCursor } from '../../ipc/records/cursor.js';
import { entrySize } from '../log/entry.js';
import type { AbortedTransaction } from '../log/types.js';
import { filterBatch } from '../records/filter.js';
import { KeyMap, type KeyMemory } from './key-map.js';

export interface Chunk {
  readonly batches: Uint8Array;
  readonly aborted: readonly AbortedTransaction[];
  readonly keys: KeyMemory;
}

export interface Rules {
  /** Records below this are gone from the log. */
  readonly start: number;
  /** The keys of the records below this are in the map, or were in an earlier one. */
  readonly mappedEnd: number;
  /** The batch that ends here stays, even if empty, so that a consumer always has one to move it past the gaps. */
  readonly lastEnd: number;
  readonly nowMs: number;
  /** When tombstones and markers that are first seen now may go; null if they must stay. */
  readonly deleteHorizonMs: number | null;
}

export interface Cleaned {
  readonly batches: Uint8Array;
  /** The producers that have kept records since their last marker. Passed on from chunk to chunk. */
  readonly openProducers: ReadonlySet<number>;
  /** The earliest time at which something that was kept may go, or Infinity. */
  readonly nextHorizonMs: number;
}

function* batchesIn({ batches }: Chunk): Generator<Buffer> {
  const bytes = Buffer.from(batches.buffer, batches.byteOffset, batches.length);
  for (let at = 0; at < bytes.length; at += entrySize(bytes, at)) yield bytes.subarray(at, at + entrySize(bytes, at));
}

/** In `space` if they fit there. */
function joined(batches: readonly Buffer[], space: SharedArrayBuffer): Buffer {
  const length = batches.reduce((sum, batch) => sum + batch.length, 0);
  if (length > space.byteLength) return Buffer.concat(batches);
  const target = Buffer.from(space, 0, length);
  let at = 0;
  for (const batch of batches) {
    copyInto(target, at, batch);
    at += batch.length;
  }
  return target;
}

/** Answers for batches in rising order. `aborted` is sorted by first offset. */
function abortedTest({ aborted }: Chunk): (batch: Buffer) => boolean {
  const endByProducer = new Map<number, number>();
  let next = 0;
  return (batch) => {
    const offset = header.baseOffset(batch);
    for (let begun = aborted[next]; begun && begun.firstOffset <= offset; begun = aborted[++next]) {
      endByProducer.set(begun.producerId, begun.lastOffset);
    }
    return header.isTransactional(batch) && offset < (endByProducer.get(header.producerId(batch)) ?? -1);
  };
}

export const ClearKeys: Task<KeyMemory, void> = {
  name: 'ClearKeys',
  run: (keys) => void keys.fill(0),
};

/** Adds the keys of the records from `from` on. Gives the offset at which the map filled, or null if all fit. */
export const MapKeys: Task<Chunk & { readonly from: number }, number | null> = {
  name: 'MapKeys',
  run(chunk) {
    const keys = new KeyMap(chunk.keys);
    const isAborted = abortedTest(chunk);
    const record = new RecordCursor();
    for (const batch of batchesIn(chunk)) {
      if (header.isControl(batch) || isAborted(batch)) continue;
      for (record.open(batch); record.next();) {
        const key = record.key();
        if (key !== null && record.offset >= chunk.from && !keys.set(key, record.offset)) return record.offset;
      }
    }
    return null;
  },
};

export const CleanBatches: Task<
  Chunk & Rules & Pick<Cleaned, 'openProducers'> & { readonly space: SharedArrayBuffer },
  Cleaned
> = {
  name: 'CleanBatches',
  run(chunk) {
    const { start, mappedEnd, lastEnd, nowMs, deleteHorizonMs } = chunk;
    const keys = new KeyMap(chunk.keys);
    const isAborted = abortedTest(chunk);
    const openProducers = new Set(chunk.openProducers);
    const kept: Buffer[] = [];
    let nextHorizonMs = Infinity;
    for (const batch of batchesIn(chunk)) {
      const end = header.endOffset(batch);
      const mayDelete = deleteHorizonMs !== null && end <= mappedEnd;
      const isExpired = mayDelete && header.hasDeleteHorizon(batch) && header.baseTimestamp(batch) <= nowMs;
      const stamp = mayDelete ? { deleteHorizon: deleteHorizonMs } : {};
      let holdsDeletion = false;
      let result = batch;
      if (header.isControl(batch)) {
        // A marker must outlast its transaction's records, or they would never be decided.
        const isSpent = !openProducers.delete(header.producerId(batch)) && end !== lastEnd;
        if (isSpent && (isExpired || end <= start)) continue;
        if (isSpent) result = filterBatch(batch, () => true, stamp);
        holdsDeletion = isSpent;
      } else {
        const isVoid = isAborted(batch);
        const keep = (record: RecordCursor): boolean => {
          if (isVoid || record.offset < start) return false;
          if (record.offset >= mappedEnd) return true;
          const key = record.key();
          if (key === null || keys.get(key) > record.offset || (record.valueBytes < 0 && isExpired)) return false;
          holdsDeletion ||= record.valueBytes < 0;
          return true;
        };
        result = filterBatch(batch, keep, stamp);
        if (header.recordCount(result) === 0 && end !== lastEnd) continue;
        if (header.isTransactional(batch)) openProducers.add(header.producerId(batch));
      }
      if (mayDelete && holdsDeletion && header.hasDeleteHorizon(result))
        nextHorizonMs = Math.min(nextHorizonMs, header.baseTimestamp(result));
      kept.push(result);
    }
    return { batches: joined(kept, chunk.space), openProducers, nextHorizonMs };
  },
};
