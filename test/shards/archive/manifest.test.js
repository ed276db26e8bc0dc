import { crc32c } from '@node-rs/crc32';
import * as fc from 'fast-check';
import t from 'tap';
import { buildBatch } from '#ipc/records/build.js';
import { EMPTY_MANIFEST, nextManifest } from '#shards/archive/manifest.js';
import { ObjectBuilder } from '#shards/archive/object-builder.js';
import { buildPage, extentsToSpill, walk } from '#shards/archive/pages.js';
import { ObjectDamage, storedIndex, storedManifest, storedPage } from '#shards/archive/stored.js';

function append(manifest, count) {
  const builder = new ObjectBuilder(manifest, 512);
  const records = Array.from({ length: count }, () => ({ value: 'v' }));
  builder.add([buildBatch({ records, baseOffset: manifest.endOffset })], manifest.endOffset + count, []);
  return builder.finish('attempt', 1, 1234).command;
}

t.test('through any appends, spills and trims, the objects listed are those from the start to the end', async (t) => {
  const steps = fc.array(
    fc.oneof(
      { weight: 12, arbitrary: fc.integer({ min: 1, max: 5 }) },
      { weight: 1, arbitrary: fc.integer({ min: -20, max: -1 }) },
    ),
    { maxLength: 200, size: 'max' },
  );
  const property = fc.property(steps, fc.integer({ min: 2, max: 5 }), async (amounts, fanOut) => {
    const pages = new Map();
    const appended = [];
    let manifest = EMPTY_MANIFEST;
    for (const amount of amounts) {
      const command =
        amount > 0
          ? append(manifest, amount)
          : { kind: 'trim', startOffset: manifest.startOffset - amount, startPosition: 0 };
      if (amount > 0) appended.push(command.extent);
      manifest = nextManifest(manifest, command);
      for (let spilled = extentsToSpill(manifest, fanOut); spilled; spilled = extentsToSpill(manifest, fanOut)) {
        const { body, command: spill } = buildPage(manifest, spilled, 'attempt');
        pages.set(spill.page.revision, body);
        manifest = nextManifest(manifest, spill);
      }
    }
    const listed = [];
    const load = async ({ revision }) => storedPage.decode('page', pages.get(revision));
    for await (const extent of walk(manifest.extents, load, manifest.startOffset))
      if (extent.level === 0) listed.push(extent.revision);
    const live = appended.filter(({ endOffset }) => endOffset > manifest.startOffset).map(({ revision }) => revision);
    const levels = 1 + Math.log(appended.length + 1) / Math.log(fanOut);
    return listed.join() === live.join() && manifest.extents.length <= (fanOut - 1) * levels;
  });
  await t.resolves(fc.assert(property, { seed: 6, numRuns: 60 }));
});

t.test('an object can join only the revision that it was made for', async (t) => {
  const stale = append(EMPTY_MANIFEST, 1);
  t.match(
    nextManifest(EMPTY_MANIFEST, stale),
    { endOffset: 1, extents: [{ agesFromMs: 1234 }] },
    'records without a time age from their upload',
  );
  const moved = nextManifest(EMPTY_MANIFEST, { kind: 'trim', startOffset: 0, startPosition: 0 });
  t.equal(nextManifest(moved, stale), null);
});

t.test('a stored structure that is changed, cut or newer is refused by name', async (t) => {
  const good = storedManifest.encode(nextManifest(EMPTY_MANIFEST, append(EMPTY_MANIFEST, 3)));
  const isRefused = (stored, bytes) => {
    try {
      return !stored.decode('key', bytes);
    } catch (error) {
      if (error instanceof ObjectDamage) return true;
      throw error;
    }
  };
  const positions = [...good.keys()];
  t.ok(positions.every((at) => isRefused(storedManifest, Buffer.from(good).fill(good[at] ^ 1, at, at + 1))));
  t.ok(positions.every((at) => isRefused(storedManifest, good.subarray(0, at))));
  t.ok(isRefused(storedIndex, good), 'another structure, with a good checksum');

  const newer = Buffer.from(good).fill(9, 5, 6);
  newer.writeUInt32BE(crc32c(newer.subarray(4)));
  t.throws(() => storedManifest.decode('key', newer), /key has format 9, which needs a newer Millrace/);
});
