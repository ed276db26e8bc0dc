/** Plain objects for `millrace log dump`. */
import { isUtf8 } from 'node:buffer';
import * as batch from '../../ipc/records/batch.js';
import { RecordCursor } from '../../ipc/records/cursor.js';
import { entryKafkaOffset, entryTerm, entryType, hiddenRaftOffset, isHidden } from '../log/entry.js';
import { readMarker } from '../records/marker.js';
import type { StoredLog } from './stopped-node.js';

export function describeLog({ state, ballot, committed, end, segments, journalled }: StoredLog): object {
  const { topic, topicId, partition, group } = state.identity;
  return {
    topic,
    partition,
    topicId,
    group,
    ...ballot,
    raftCommitted: committed,
    raftEnd: end,
    journalBytes: journalled.bytes,
    segments: segments.map(({ file, base, kafka, size, sealed, compacted }) => {
      return { file: file.path, baseOffset: base.kafka, endOffset: kafka, bytes: size, sealed, compacted };
    }),
  };
}

function text(bytes: Buffer | null): string | { base64: string } | null {
  if (bytes === null) return null;
  return isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') };
}

function describeRecords(entry: Buffer): object[] {
  const records: object[] = [];
  for (const record = new RecordCursor().open(entry); record.next();) {
    const { offset, timestamp } = record;
    const headers = record.headers().map(({ key, value }) => ({ key, value: text(value) }));
    records.push({ offset, timestamp, key: text(record.key()), value: text(record.value()), headers });
  }
  return records;
}

export function describeEntry(entry: Buffer, withRecords: boolean): object {
  const common = { offset: entryKafkaOffset(entry, 0), term: entryTerm(entry, 0), bytes: entry.length };
  if (isHidden(entry, 0)) return { ...common, hiddenType: entryType(entry, 0), raftOffset: hiddenRaftOffset(entry, 0) };
  const marker = readMarker(entry);
  return {
    ...common,
    endOffset: batch.endOffset(entry),
    recordCount: batch.recordCount(entry),
    compression: Object.keys(batch.Compression)[batch.compression(entry)],
    maxTimestamp: batch.maxTimestamp(entry),
    producerId: batch.producerId(entry),
    producerEpoch: batch.producerEpoch(entry),
    baseSequence: batch.baseSequence(entry),
    transactional: batch.isTransactional(entry),
    ...(marker && { marker: marker.commit ? 'commit' : 'abort' }),
    ...(withRecords && !marker && { records: describeRecords(entry) }),
  };
}
