import { randomBytes } from 'node:crypto';
import { crc32c } from '@node-rs/crc32';
import t from 'tap';
import { buildBatch } from '#ipc/records/build.js';
import { joinChecksums } from '#shards/archive/join-checksums.js';
import { EMPTY_MANIFEST } from '#shards/archive/manifest.js';
import { ObjectBuilder } from '#shards/archive/object-builder.js';
import { storedIndex } from '#shards/archive/stored.js';
import { cutEvery } from '../../support/pieces.js';

function batchOf(bytes) {
  return buildBatch({ records: [{ value: randomBytes(bytes) }], timestamp: 1 });
}

/** Whether the checksum of each chunk, and then that of the object, is right for its bytes. */
function checkObjectOf(reads, cut = (batches) => batches) {
  const builder = new ObjectBuilder(EMPTY_MANIFEST, 50_000);
  for (const batches of reads) builder.add(cut(batches), 1, []);
  const { body: pieces, checksum, command } = builder.finish('attempt', 1, 0);
  const body = Buffer.concat(pieces);
  const { chunks } = storedIndex.decode('key', body.subarray(-command.extent.indexBytes));
  return [...chunks, { position: 0, bytes: body.length, checksum }].map(
    (part) => crc32c(body.subarray(part.position, part.position + part.bytes)) === part.checksum,
  );
}

t.test('joined checksums are those of the joined bytes', async (t) => {
  const bytes = randomBytes(2 ** 25 + 12_345);
  for (const at of [0, 1, 21, 12_345, 12_346, bytes.length - 1, bytes.length]) {
    const [first, second] = [bytes.subarray(0, at), bytes.subarray(at)];
    t.equal(joinChecksums(crc32c(first), crc32c(second), second.length), crc32c(bytes), `cut at ${at}`);
  }
});

t.test('checksums are right for any mix of small and large batches', async (t) => {
  const reads = [[10, 20_000, 30], [], [9000, 9000, 5000, 7000, 100], [200_000], [5, 49_000], [40_000]];
  t.same(checkObjectOf(reads.map((sizes) => sizes.map(batchOf))), Array(6).fill(true));
  for (const pieceBytes of [7, 61, 16_384]) {
    const cut = (batches) => cutEvery(pieceBytes, Buffer.concat(batches));
    t.same(
      checkObjectOf(
        reads.map((sizes) => sizes.map(batchOf)),
        cut,
      ),
      Array(6).fill(true),
      `cut every ${pieceBytes}`,
    );
  }
  t.same(checkObjectOf([]), [true]);
});

t.test('a large batch that was damaged in memory gets no checksum that vouches for it', async (t) => {
  const damaged = batchOf(40_000);
  damaged[30_000] ^= 1;
  t.same(checkObjectOf([[batchOf(40_000), damaged]]), [true, false, false]);
});
