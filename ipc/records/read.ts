import { DecodeError } from '../codec/reader.js';
import { BATCH_HEADER_BYTES, batchBytes, isControl, isIntactBatch } from './batch.js';
import { RecordCursor, type RecordHeader } from './cursor.js';

export interface StoredRecord {
  readonly offset: number;
  readonly timestamp: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: RecordHeader[];
}

/** A view of each batch in `bytes`. A last batch that is cut short, as a fetch may give, is left out. */
export function* batchesOf(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; bytes.length - at >= BATCH_HEADER_BYTES;) {
    const end = at + batchBytes(bytes, at);
    if (end > bytes.length) return;
    if (!isIntactBatch(bytes, at)) throw new DecodeError(`the batch at byte ${at} is damaged`);
    yield bytes.subarray(at, end);
    at = end;
  }
}

/** The records of the batches in `bytes`, without transaction markers. Keys and values are views of `bytes`. */
export function* readRecords(bytes: Buffer, mostHeaders = Infinity): Generator<StoredRecord> {
  const cursor = new RecordCursor();
  for (const batch of batchesOf(bytes)) {
    if (isControl(batch)) continue;
    for (cursor.open(batch); cursor.next();) {
      const { offset, timestamp } = cursor;
      yield { offset, timestamp, key: cursor.key(), value: cursor.value(), headers: cursor.headers(mostHeaders) };
    }
  }
}
