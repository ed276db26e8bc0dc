import assert from 'node:assert';
import * as fc from 'fast-check';
import t from 'tap';
import { Compression } from '#ipc/records/batch.js';
import { buildBatch } from '#ipc/records/build.js';
import { deflate, inflate, MAX_INFLATED_BYTES } from '#ipc/records/compression.js';
import { readRecords } from '#ipc/records/read.js';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'];
const bytes = fc.option(fc.uint8Array({ maxLength: 300 }).map((array) => Buffer.from(array)));
const record = fc.record({
  timestamp: fc.oneof(fc.nat(), fc.maxSafeNat()),
  key: bytes,
  value: bytes,
  headers: fc.array(fc.record({ key: fc.string({ unit: 'binary' }), value: bytes }), { maxLength: 3 }),
});

t.test('records read back as they were built, in every codec and from shared memory', async (t) => {
  const compression = fc.constantFrom('none', ...CODECS);
  const property = fc.property(fc.array(record, { minLength: 1 }), compression, (records, compression) => {
    const batch = buildBatch({ records, compression, baseOffset: 2 ** 40 });
    const shared = Buffer.from(new SharedArrayBuffer(batch.length + 3), 3).fill(batch);
    const expected = records.map((each, index) => ({ offset: 2 ** 40 + index, ...each }));
    assert.deepEqual([...readRecords(shared)], expected);
  });
  await t.resolves(fc.assert(property, { seed: 11, numRuns: 200 }));
});

t.test('zstd reads every frame, and refuses what consumers would choke on after the last', (t) => {
  const frames = Buffer.concat(['one', 'two'].map((text) => deflate(Compression.zstd, Buffer.from(text))));
  t.equal(inflate(Compression.zstd, frames).toString(), 'onetwo');
  t.throws(() => inflate(Compression.zstd, Buffer.concat([frames, Buffer.from('x')])), { name: 'DecodeError' });
  t.end();
});

for (const name of CODECS) {
  t.test(`${name} spans many blocks, and refuses damage and data that inflates past the limit`, (t) => {
    const codec = Compression[name];
    const data = Buffer.from(Array.from({ length: 60_000 }, (_, index) => index).join());
    const packed = deflate(codec, data);
    t.ok(inflate(codec, packed).equals(data));
    t.throws(() => inflate(codec, packed.subarray(0, packed.length - 20)), { name: 'DecodeError' });
    const bomb = deflate(codec, Buffer.alloc(MAX_INFLATED_BYTES + 1));
    t.throws(() => inflate(codec, bomb), { name: 'DecodeError', message: /inflates past/ });
    t.ok(inflate(codec, packed).equals(data), 'and still works afterwards');
    t.end();
  });
}
