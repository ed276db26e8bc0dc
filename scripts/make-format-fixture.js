// Writes test/fixtures/format-N for the current format. Once a version is released, its fixture must never change.
import { cpSync, readdirSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { FORMAT_VERSION } from '#ipc/codec/compile.js';
import { BLOCK_BYTES, ceilToBlock } from '#storage/disk/disk.js';
import { FIXTURE_SETTINGS, writeSample } from '../test/storage/format-sample.js';
import { BrokerProcess } from '../test/support/broker.js';

const target = fileURLToPath(new URL(`../test/fixtures/format-${FORMAT_VERSION}`, import.meta.url));
const program = fileURLToPath(new URL('pressed-broker.js', import.meta.url));
const pressed = { program, nodeArguments: ['--import', program], env: { UV_THREADPOOL_SIZE: '64' } };
const broker = new BrokerProcess({ shards: 2, set: FIXTURE_SETTINGS, ...pressed });
try {
  await writeSample(await broker.start());
  rmSync(target, { recursive: true, force: true });
  cpSync(broker.dataDir, target, { recursive: true, filter: (path) => path !== join(broker.dataDir, 'lock') });
} finally {
  await broker.close();
}

// A journal is extended with zeroes ahead of its commits, which would only bloat the repository.
for (const name of readdirSync(target, { recursive: true }).filter((each) => each.endsWith('.journal'))) {
  const usedBytes = readFileSync(join(target, name)).findLastIndex((byte) => byte !== 0) + 1;
  truncateSync(join(target, name), ceilToBlock(usedBytes) + BLOCK_BYTES);
}
console.log(`Wrote ${target}`);
