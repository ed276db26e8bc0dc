/** Checks a producer's batch as Kafka does, and makes its header tell the truth about its times. */
import { writeInt64 } from '../../ipc/codec/bytes.js';
import { DecodeError } from '../../ipc/codec/reader.js';
import * as batch from '../../ipc/records/batch.js';
import { RecordCursor } from '../../ipc/records/cursor.js';

export type Fault = 'invalid' | 'corrupt' | 'tooLarge' | 'badTimestamp';

export interface Rejection {
  readonly fault: Fault;
  readonly message: string;
  /** The record at fault, or -1 if it is the batch as a whole. */
  readonly index: number;
}

export interface BatchRules {
  readonly maxBytes: number;
  readonly needsKeys: boolean;
  readonly stampsAppendTime: boolean;
  readonly maxBehindMs: number;
  readonly maxAheadMs: number;
}

const cursor = new RecordCursor();

function reject(fault: Fault, message: string, index = -1): Rejection {
  return { fault, message, index };
}

/** Null if `records` is one good batch. It may be changed in place, and its checksum with it. */
export function validateBatch(records: Buffer, rules: BatchRules, nowMs: number): Rejection | null {
  try {
    return checkHeader(records, rules) ?? checkRecords(records, rules, nowMs);
  } catch (error) {
    if (error instanceof DecodeError) return reject('invalid', error.message);
    throw error;
  }
}

function checkHeader(records: Buffer, { maxBytes }: BatchRules): Rejection | null {
  const { length } = records;
  if (length < batch.BATCH_HEADER_BYTES || batch.magic(records) !== batch.BATCH_MAGIC) {
    return reject('invalid', 'a record batch of format 2 is required');
  }
  if (batch.batchBytes(records) !== length) return reject('invalid', 'exactly one whole batch is required');
  if (length > maxBytes)
    return reject('tooLarge', `the batch has ${length} bytes, and max.message.bytes allows ${maxBytes}`);
  if (!batch.hasValidChecksum(records)) return reject('corrupt', 'the batch does not match its checksum');
  if (batch.baseOffset(records) !== 0) return reject('invalid', 'the base offset must be 0');
  if (batch.recordCount(records) <= 0 || batch.recordCount(records) !== batch.offsetCount(records)) {
    return reject('invalid', 'the record count must be positive and agree with the last offset delta');
  }
  if (batch.isControl(records) || batch.hasDeleteHorizon(records)) {
    return reject('invalid', 'only the broker writes control batches and delete horizons');
  }
  if (batch.producerId(records) < 0) {
    return batch.isTransactional(records) ? reject('invalid', 'a transactional batch needs a producer id') : null;
  }
  const isNumbered = batch.baseSequence(records) >= 0 && batch.producerEpoch(records) >= 0;
  return isNumbered ? null : reject('invalid', 'a batch with a producer id needs an epoch and a sequence');
}

function checkRecords(records: Buffer, rules: BatchRules, nowMs: number): Rejection | null {
  const { needsKeys, stampsAppendTime } = rules;
  if (batch.hasLogAppendTime(records)) return reject('badTimestamp', 'only the broker sets LogAppendTime');
  const earliestMs = stampsAppendTime ? -Infinity : nowMs - rules.maxBehindMs;
  const latestMs = stampsAppendTime ? Infinity : nowMs + rules.maxAheadMs;
  let maxTimestamp = batch.NO_TIMESTAMP;
  for (cursor.open(records); cursor.next();) {
    const { index, timestamp } = cursor;
    if (cursor.offset !== index) return reject('invalid', 'offset deltas must count up from 0', index);
    if (needsKeys && cursor.keyBytes < 0)
      return reject('invalid', 'a compacted topic needs a key on each record', index);
    if ((timestamp < earliestMs || timestamp > latestMs) && timestamp !== batch.NO_TIMESTAMP) {
      const limit = `message.timestamp.${timestamp < earliestMs ? 'before' : 'after'}.max.ms`;
      return reject('badTimestamp', `the timestamp ${timestamp} is further from ${nowMs} than ${limit} allows`, index);
    }
    if (timestamp > maxTimestamp) maxTimestamp = timestamp;
  }

  if (stampsAppendTime) {
    records.writeInt16BE(batch.attributes(records) | batch.Attribute.logAppendTime, batch.Field.attributes);
    maxTimestamp = nowMs;
  } else if (maxTimestamp === batch.maxTimestamp(records)) return null;
  // Some producers leave it unset, and time queries and retention rely on it.
  writeInt64(records, maxTimestamp, batch.Field.maxTimestamp);
  batch.sealBatch(records);
  return null;
}
