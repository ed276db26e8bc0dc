import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32c } from '@node-rs/crc32';
import t from 'tap';
import { systemClock } from '#ipc/clock.js';
import { Downloads } from '#shards/archive/downloads.js';
import { pinForFetch } from '#storage/cache/borrowed.js';
import { PAGE_BYTES, PageCache, viewsOf } from '#storage/cache/pages.js';
import { DiskCache } from '#storage/objects/disk-cache.js';
import { StoreError } from '#storage/objects/object-store.js';
import { sizesFor, TINY_SIZES } from '#storage/sizes.js';

const KEPT_CHUNKS = TINY_SIZES.archive.chunkCacheBytes / PAGE_BYTES;
const extent = { baseOffset: 0, endOffset: 1, revision: 0, attempt: 'a', level: 0 };
const bodyOf = (index, bytes = PAGE_BYTES) => Buffer.alloc(bytes, index);
const chunkAt = (index, bytes = PAGE_BYTES) => ({
  position: index * PAGE_BYTES,
  bytes,
  checksum: crc32c(bodyOf(index, bytes)),
});
const chunksFrom = (first, length) => Array.from({ length }, (_, index) => chunkAt(first + index));

function setUp(sizes = TINY_SIZES) {
  const store = {
    async stream(_key, { position, bytes }, take) {
      take(bodyOf(position / PAGE_BYTES, bytes));
      return true;
    },
  };
  const cache = new PageCache({ allocate: (bytes) => Buffer.from(new SharedArrayBuffer(bytes)) }, sizes);
  const host = { clock: systemClock, sizes, store: { context: { cache } } };
  const downloads = new Downloads(store, new DiskCache({ maxBytes: 0 }), host);
  return { store, cache, downloads, get: (chunk) => downloads.chunk('folder/', extent, chunk) };
}

t.test('a lone sequential reader gets a whole object in one request', async (t) => {
  const sizes = sizesFor(2 ** 30);
  t.ok(setUp(sizes).downloads.runLengthFor('folder/') * sizes.archive.chunkBytes > sizes.archive.objectBytes);
});

t.test('a chunk that a reader has yet to come to outlasts newer ones that it has left behind', async (t) => {
  const { downloads, get } = setUp();
  for (const chunk of chunksFrom(0, KEPT_CHUNKS + 1)) {
    await get(chunk);
    downloads.isNear('folder/', extent, chunkAt(0));
  }
  t.same(
    chunksFrom(0, 2).map((chunk) => downloads.isNear('folder/', extent, chunk)),
    [true, false],
  );
});

t.test('more chunks at once than there are pages for all arrive, within the budget', async (t) => {
  const { cache, get } = setUp();
  const isRight = async (chunk, index) => Buffer.concat(await get(chunk)).equals(bodyOf(index));
  t.same(await Promise.all(chunksFrom(0, 200).map(isRight)), Array(200).fill(true));
  t.equal(cache.usedBytes, cache.downloads.used * PAGE_BYTES);
  t.ok(cache.downloads.used <= cache.downloads.limit);
});

t.test('a fetch keeps its bytes after their chunk has been pushed out', async (t) => {
  const { cache, get } = setUp();
  const pinned = pinForFetch(cache, [(await get(chunkAt(1)))[0].subarray(10, 100)]);
  for (const chunk of chunksFrom(2, 4 * KEPT_CHUNKS)) await get(chunk);
  t.same(viewsOf(cache.arena, pinned.ranges), [bodyOf(1, 90)]);
  pinned.release();
  await nextTurn();
  t.equal(cache.usedBytes, KEPT_CHUNKS * PAGE_BYTES);
});

t.test('reading ahead that has stalled leaves room for what a client waits for', async (t) => {
  const { store, downloads, get } = setUp();
  for (const chunk of chunksFrom(0, KEPT_CHUNKS)) await get(chunk);
  const { stream } = store;
  store.stream = () => new Promise(() => {});
  downloads.readAhead('folder/', extent, chunksFrom(100, 100), t.error);
  await nextTurn();
  store.stream = stream;
  t.same(await Promise.race([get(chunkAt(50)).then(Buffer.concat), nextTurn()]), bodyOf(50));
});

t.test('pages are given back', async (t) => {
  await t.test('by a chunk that is too large to keep', async (t) => {
    const { cache, get } = setUp();
    const bytes = (KEPT_CHUNKS + 1) * PAGE_BYTES;
    t.ok(Buffer.concat(await get(chunkAt(7, bytes))).equals(bodyOf(7, bytes)));
    await nextTurn();
    t.equal(cache.usedBytes, 0);
  });

  await t.test('by a damaged chunk', async (t) => {
    const { cache, get } = setUp();
    await t.rejects(get({ ...chunkAt(0), checksum: 1 }), /damaged/);
    t.equal(cache.usedBytes, 0);
  });

  await t.test('by a run whose request fails, but not before', async (t) => {
    const { store, cache, downloads } = setUp();
    const errors = [];
    let fail;
    store.stream = (_key, _range, take) => {
      take(bodyOf(0, 1.5 * PAGE_BYTES));
      return new Promise((_, reject) => {
        fail = reject;
      });
    };
    downloads.readAhead('folder/', extent, chunksFrom(0, 100), (error) => errors.push(error));
    await nextTurn();
    const { used } = cache.downloads;
    t.ok(used > KEPT_CHUNKS);
    fail(new StoreError('unavailable', 'down'));
    await nextTurn();
    t.same([cache.downloads.used, errors.length], [1, used - 1]);
  });
});
