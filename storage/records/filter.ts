import {
  Attribute,
  attributes,
  baseOffset,
  baseTimestamp,
  hasDeleteHorizon,
  hasLogAppendTime,
} from '../../ipc/records/batch.js';
import { BatchBuilder } from '../../ipc/records/build.js';
import { MAX_INFLATED_BYTES } from '../../ipc/records/compression.js';
import { RecordCursor } from '../../ipc/records/cursor.js';

/** A record's length, attributes, time and offset. */
const MOST_PREFIX_BYTES = 5 + 1 + 10 + 5;

export interface FilterOptions {
  /** Stamped on a batch that has no horizon yet, if it keeps a tombstone or is a marker, and could still be inflated. */
  readonly deleteHorizon?: number;
}

/**
 * Rewrites a batch with the records that `keep` accepts, in the same codec, or returns `batch` itself if nothing
 * changes. The result covers the same offsets and keeps the producer's fields, even when no record is left: an empty
 * batch is what moves a consumer past the gap. `keep` is asked once about each record, in order.
 */
export function filterBatch(
  batch: Buffer,
  keep: (record: RecordCursor) => boolean,
  { deleteHorizon }: FilterOptions = {},
): Buffer {
  const flags = attributes(batch);
  const kept: { offset: number; timestamp: number; content: Buffer }[] = [];
  let awaitsDeletion = false;
  const cursor = new RecordCursor().open(batch);
  while (cursor.next()) {
    if (!keep(cursor)) continue;
    kept.push({ offset: cursor.offset, timestamp: cursor.timestamp, content: cursor.content() });
    awaitsDeletion ||= cursor.valueBytes < 0 || (flags & Attribute.control) !== 0;
  }
  // Times are stored as distances from the horizon, so stamping lengthens every record.
  const mostBytes = kept.reduce((sum, { content }) => sum + MOST_PREFIX_BYTES + content.length, 0);
  const stamps =
    awaitsDeletion && deleteHorizon !== undefined && !hasDeleteHorizon(batch) && mostBytes <= MAX_INFLATED_BYTES;
  if (!stamps && kept.length === cursor.index + 1) return batch;

  // Under LogAppendTime the producer's base says nothing, and could be any distance from the records' time.
  const baseMs = hasLogAppendTime(batch) && !hasDeleteHorizon(batch) ? cursor.timestamp : baseTimestamp(batch);
  const builder = new BatchBuilder(stamps ? deleteHorizon : baseMs);
  for (const { offset, timestamp, content } of kept) builder.add(offset - baseOffset(batch), timestamp, content);
  return builder.finish(batch, stamps ? flags | Attribute.deleteHorizon : flags);
}
