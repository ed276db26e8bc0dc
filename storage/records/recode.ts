import { copyInto, writeInt32 } from '../../ipc/codec/bytes.js';
import * as batch from '../../ipc/records/batch.js';
import { deflate, inflate, MAX_INFLATED_BYTES } from '../../ipc/records/compression.js';

/** A valid batch in another codec. It is `records` itself if it has that codec, or could not be inflated again. */
export function recodeBatch(records: Buffer, compression: number): Buffer {
  const present = batch.compression(records);
  if (present === compression) return records;
  const stored = records.subarray(batch.BATCH_HEADER_BYTES);
  const plain = present === batch.Compression.none ? stored : inflate(present, stored);
  if (plain.length > MAX_INFLATED_BYTES) return records;

  const body = deflate(compression, plain);
  const recoded = Buffer.allocUnsafe(batch.BATCH_HEADER_BYTES + body.length);
  records.copy(recoded, 0, 0, batch.BATCH_HEADER_BYTES);
  copyInto(recoded, batch.BATCH_HEADER_BYTES, body);
  writeInt32(recoded, recoded.length - batch.BATCH_PREFIX_BYTES, batch.Field.length);
  recoded.writeInt16BE(
    (batch.attributes(records) & ~batch.Attribute.compression) | compression,
    batch.Field.attributes,
  );
  batch.sealBatch(recoded);
  return recoded;
}
