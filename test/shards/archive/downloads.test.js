import { crc32c } from '@node-rs/crc32';
import t from 'tap';
import { systemClock } from '#ipc/clock.js';
import { Downloads } from '#shards/archive/downloads.js';
import { limitsFor } from '#shards/archive/limits.js';
import { DiskCache } from '#storage/objects/disk-cache.js';
import { sizesFor } from '#storage/sizes.js';

const limits = limitsFor(sizesFor(2 ** 30));
const body = Buffer.alloc(limits.chunkBytes);
const extent = { baseOffset: 0, endOffset: 1, revision: 0, attempt: 'a', level: 0 };
const chunkAt = (index) => ({ position: index * body.length, bytes: body.length, checksum: crc32c(body) });

function createDownloads() {
  const store = {
    async stream(_key, _range, take) {
      take(body);
      return true;
    },
  };
  return new Downloads(store, new DiskCache({ maxBytes: 0 }), systemClock, limits);
}

t.test('a lone sequential reader gets a whole object in one request', async (t) => {
  t.ok(createDownloads().runLengthFor('folder/') * limits.chunkBytes > limits.objectBytes);
});

t.test('a chunk that a reader has yet to come to outlasts newer ones that it has left behind', async (t) => {
  const downloads = createDownloads();
  for (let index = 0; index <= limits.memoryCacheBytes / limits.chunkBytes; index++) {
    await downloads.chunk('folder/', extent, chunkAt(index));
    downloads.isNear('folder/', extent, chunkAt(0));
  }
  t.same(
    [0, 1].map((index) => downloads.isNear('folder/', extent, chunkAt(index))),
    [true, false],
  );
});
