import { GCProfiler } from 'node:v8';
import { runInNewContext } from 'node:vm';
import t from 'tap';
import { copyOf } from '#ipc/codec/bytes.js';
import { allowCollecting, noteGarbage } from '#ipc/garbage.js';
import { Compression } from '#ipc/records/batch.js';
import { deflate, inflate } from '#ipc/records/compression.js';

t.test("another program's process is left as it is", async (t) => {
  noteGarbage(Buffer.alloc(2 ** 23));
  t.equal(runInNewContext('typeof gc'), 'undefined');
});

for (const codec of ['gzip', 'snappy', 'lz4', 'zstd']) {
  t.test(`what ${codec} inflates is collected every few megabytes`, async (t) => {
    allowCollecting();
    const data = deflate(Compression[codec], Buffer.alloc(2 ** 20));
    const profiler = new GCProfiler();
    profiler.start();
    for (let mebibytes = 0; mebibytes < 40; mebibytes++) inflate(Compression[codec], data);
    t.ok(profiler.stop().statistics.length >= 10);
  });
}

t.test('copies of part of a block are collected every few megabytes', async (t) => {
  allowCollecting();
  const part = Buffer.alloc(4000);
  const profiler = new GCProfiler();
  profiler.start();
  for (let bytes = 0; bytes < 44 * 2 ** 20; bytes += part.length) copyOf(part);
  t.ok(profiler.stop().statistics.length >= 10);
});
