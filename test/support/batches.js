// Batches that no well-behaved builder would make.
import { writeInt64 } from '#ipc/codec/bytes.js';
import { BATCH_HEADER_BYTES, BATCH_PREFIX_BYTES, Compression, Field, sealBatch } from '#ipc/records/batch.js';

/** A copy of `batch` after `change`, with a checksum that matches. */
export function altered(batch, change) {
  const copy = Buffer.from(batch);
  change(copy);
  sealBatch(copy);
  return copy;
}

export function withMaxTimestamp(batch, timestamp) {
  return altered(batch, (copy) => writeInt64(copy, timestamp, Field.maxTimestamp));
}

/** An uncompressed batch with its records passed through `encode`, and marked as being in `compression`. */
export function withBody(batch, compression, encode) {
  const header = batch.subarray(0, BATCH_HEADER_BYTES);
  return altered(Buffer.concat([header, encode(batch.subarray(BATCH_HEADER_BYTES))]), (copy) => {
    copy.writeInt32BE(copy.length - BATCH_PREFIX_BYTES, Field.length);
    copy.writeInt16BE(Compression[compression], Field.attributes);
  });
}
