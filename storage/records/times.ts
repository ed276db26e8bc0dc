/** Searches by time in whole batches that lie end to end. Each inflates two of them at most. */
import * as batch from '../../ipc/records/batch.js';
import { RecordCursor } from '../../ipc/records/cursor.js';
import type { TimedOffset } from '../log/types.js';
import { asKafka, type KafkaOffset } from '../offsets.js';

/** Needs only the header. A batch that compaction has emptied keeps its time. */
export function mayHave(batches: Buffer, at: number, from: KafkaOffset, timestamp: number): boolean {
  return (
    batch.endOffset(batches, at) > from &&
    batch.maxTimestamp(batches, at) >= timestamp &&
    batch.recordCount(batches, at) > 0
  );
}

/** The first record at or after `from` whose time is at least `timestamp`. */
export function firstAt(batches: Buffer, from: KafkaOffset, timestamp: number): TimedOffset | null {
  for (let at = 0; at < batches.length; at += batch.batchBytes(batches, at)) {
    if (!mayHave(batches, at, from, timestamp)) continue;
    for (const record = new RecordCursor().open(batches, at); record.next();) {
      if (record.offset < from || record.timestamp < timestamp) continue;
      return { offset: asKafka(record.offset), timestamp: record.timestamp, term: batch.leaderEpoch(batches, at) };
    }
  }
  return null;
}

/** The highest time of a record at or after `from`, or NO_TIMESTAMP. */
export function highestTime(batches: Buffer, from: KafkaOffset): number {
  let highest: number = batch.NO_TIMESTAMP;
  for (let at = 0; at < batches.length; at += batch.batchBytes(batches, at)) {
    if (!mayHave(batches, at, from, highest)) continue;
    if (batch.baseOffset(batches, at) >= from) highest = batch.maxTimestamp(batches, at);
    else {
      for (const record = new RecordCursor().open(batches, at); record.next();) {
        if (record.offset >= from) highest = Math.max(highest, record.timestamp);
      }
    }
  }
  return highest;
}
