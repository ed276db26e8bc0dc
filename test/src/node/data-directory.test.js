import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { lockDirectory } from '#src/node/lock.js';
import { planMemory } from '#src/node/memory.js';
import { createDataDirectory, recordStart } from '#src/node/node-file.js';

const IN_USE = { name: 'OperatorError', message: /in use by another broker/ };

async function holdInAnotherProcess(t, directory) {
  const script = `const { lockDirectory } = await import(process.argv[1]); await lockDirectory(process.argv[2]); console.log('held');`;
  const child = spawn(process.execPath, [
    '--input-type=module',
    '-e',
    script,
    import.meta.resolve('#src/node/lock.js'),
    directory,
  ]);
  t.teardown(() => child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return child;
}

t.test('the lock holds against a running or paused broker, and ends with a killed one', async (t) => {
  // Far longer than the path of a socket may be.
  const directory = join(t.testdir(), 'long-'.repeat(40));
  const child = await holdInAnotherProcess(t, directory);
  await t.rejects(lockDirectory(directory), IN_USE);
  child.kill('SIGSTOP');
  await t.rejects(lockDirectory(directory), IN_USE);
  child.kill('SIGKILL');
  await once(child, 'exit');
  const lock = await lockDirectory(directory);
  await t.rejects(lockDirectory(directory), IN_USE);
  lock.release();
  t.same(readdirSync(join(directory, 'lock')), []);
});

t.test('of brokers that start together, at most one gets the lock', async (t) => {
  const directory = t.testdir();
  const attempts = await Promise.allSettled(Array.from({ length: 8 }, () => lockDirectory(directory)));
  const held = attempts.filter(({ status }) => status === 'fulfilled');
  t.ok(held.length <= 1);
  for (const { value } of held) value.release();
  (await lockDirectory(directory)).release();
});

t.test('the node file keeps its ids, counts starts and is private', (t) => {
  const directory = join(t.testdir(), 'a', 'b');
  createDataDirectory(directory);
  const first = recordStart(directory, 4);
  writeFileSync(join(directory, 'membership'), '');
  t.same(recordStart(directory, undefined), { ...first, nodeId: 4, generation: 2 });
  rmSync(join(directory, 'membership'));
  const emptied = recordStart(directory, undefined);
  t.same([emptied.nodeId, emptied.directoryId === first.directoryId], [4, false], 'with nothing else, it is another');
  t.throws(() => recordStart(directory, 5), { message: /holds the data of node 4, not 5/ });
  t.same(
    [directory, join(directory, 'node.json')].map((path) => statSync(path).mode & 0o777),
    [0o700, 0o600],
  );

  const path = join(directory, 'node.json');
  for (const damaged of ['', '{', 'null', '[]', JSON.stringify({ ...first, generation: '2' })]) {
    writeFileSync(path, damaged);
    t.throws(() => recordStart(directory, 4), { name: 'OperatorError', message: /is damaged/ });
  }
  writeFileSync(path, JSON.stringify({ formatVersion: 99 }));
  t.throws(() => recordStart(directory, 4), { message: /has format 99/ });
  rmSync(path);
  t.not(recordStart(directory, 4).directoryId, first.directoryId, 'an emptied directory is another one');
  rmSync(path);
  mkdirSync(join(directory, 'journal'));
  t.throws(() => recordStart(directory, 4), { message: /missing beside a journal/ });
  t.end();
});

t.test('the parts of --memory never exceed it', (t) => {
  for (const [totalMiB, shards] of [
    [32, 1],
    [1024, 1],
    [1024, 32],
    [65_536, 7],
  ]) {
    const { incomingBytes, shardBytes } = planMemory(totalMiB * 2 ** 20, shards);
    t.ok(incomingBytes + shards * shardBytes < totalMiB * 2 ** 20 && shardBytes >= 16 * 2 ** 20);
  }
  t.throws(() => planMemory(2 ** 26, 3), { message: /at least 96MiB with --shards 3/ });
  t.doesNotThrow(() => planMemory(undefined, 127), 'the default grows with a large machine');
  t.end();
});
