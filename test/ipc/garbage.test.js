import { GCProfiler } from 'node:v8';
import t from 'tap';
import { Compression } from '#ipc/records/batch.js';
import { deflate, inflate } from '#ipc/records/compression.js';

for (const codec of ['gzip', 'snappy', 'lz4', 'zstd']) {
  t.test(`what ${codec} inflates is collected every few megabytes`, async (t) => {
    const data = deflate(Compression[codec], Buffer.alloc(2 ** 20));
    const profiler = new GCProfiler();
    profiler.start();
    for (let mebibytes = 0; mebibytes < 40; mebibytes++) inflate(Compression[codec], data);
    t.ok(profiler.stop().statistics.length >= 10);
  });
}
