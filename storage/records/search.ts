import { leaderEpoch, maxTimestamp } from '../../ipc/records/batch.js';
import { RecordCursor } from '../../ipc/records/cursor.js';
import { asKafka, type KafkaOffset } from '../offsets.js';

export interface TimedOffset {
  readonly offset: KafkaOffset;
  readonly timestamp: number;
  readonly leaderEpoch: number;
}

/** The first record of the batch at `at` that lies at or after both `from` and `timestamp`. */
export function findTimeInBatch(buffer: Buffer, at: number, timestamp: number, from: KafkaOffset): TimedOffset | null {
  if (maxTimestamp(buffer, at) < timestamp) return null;
  for (const cursor = new RecordCursor().open(buffer, at); cursor.next(); ) {
    if (cursor.offset < from || cursor.timestamp < timestamp) continue;
    return { offset: asKafka(cursor.offset), timestamp: cursor.timestamp, leaderEpoch: leaderEpoch(buffer, at) };
  }
  return null;
}
