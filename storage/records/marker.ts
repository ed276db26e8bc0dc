/** Transaction markers: control batches of one record, which end a producer's transaction in one partition. */
import { kafkaCodec } from '../../ipc/codec/compile.js';
import { int16, int32, struct } from '../../ipc/codec/schema.js';
import * as batch from '../../ipc/records/batch.js';
import { buildBatch } from '../../ipc/records/build.js';
import { RecordCursor } from '../../ipc/records/cursor.js';
import { asKafka, type KafkaOffset, kafkaOffset } from '../offsets.js';

export interface Marker {
  readonly commit: boolean;
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly coordinatorEpoch: number;
  /** Where the aborted transaction began. NO_OFFSET for a commit, and if it wrote nothing to this partition. */
  readonly firstOffset: KafkaOffset;
  /** No transaction that ends after this marker begins below this offset. NO_OFFSET whenever `firstOffset` is. */
  readonly lastStableOffset: KafkaOffset;
}

export const NO_OFFSET = asKafka(-1);

const ABORT = 0;
const COMMIT = 1;
const MarkerKey = kafkaCodec(struct({ version: int16, type: int16 }), 0, false);
const MarkerValue = kafkaCodec(struct({ version: int16, coordinatorEpoch: int32 }), 0, false);

/**
 * An abort carries its range in a record header, which clients skip with the rest of the record. The aborted
 * transactions of a segment thus follow from that segment alone, and nothing is remembered of past aborts.
 */
const RANGE_HEADER = 'aborted';
const AbortedRange = kafkaCodec(struct({ firstOffset: kafkaOffset, lastStableOffset: kafkaOffset }), 0, false);

export function buildMarker(marker: Marker, timestamp: number): Buffer {
  const { producerId, producerEpoch, coordinatorEpoch } = marker;
  const hasRange = !marker.commit && marker.firstOffset !== NO_OFFSET;
  const record = {
    key: MarkerKey.encode({ version: 0, type: marker.commit ? COMMIT : ABORT }),
    value: MarkerValue.encode({ version: 0, coordinatorEpoch }),
    headers: hasRange ? [{ key: RANGE_HEADER, value: AbortedRange.encode(marker) }] : [],
  };
  return buildBatch({ records: [record], timestamp, producerId, producerEpoch, transactional: true, control: true });
}

const cursor = new RecordCursor();

/** Null if the batch at `at` is not a marker, or compaction has emptied it. */
export function readMarker(buffer: Buffer, at = 0): Marker | null {
  if (!batch.isControl(buffer, at) || !cursor.open(buffer, at).next()) return null;
  const range = cursor.headers()[0]?.value;
  return {
    commit: MarkerKey.decode(cursor.key() as Buffer).type === COMMIT,
    producerId: batch.producerId(buffer, at),
    producerEpoch: batch.producerEpoch(buffer, at),
    coordinatorEpoch: MarkerValue.decode(cursor.value() as Buffer).coordinatorEpoch,
    ...(range ? AbortedRange.decode(range) : { firstOffset: NO_OFFSET, lastStableOffset: NO_OFFSET }),
  };
}
