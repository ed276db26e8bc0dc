import { existsSync, readFileSync } from 'node:fs';
import t from 'tap';
import { allocateAligned } from '#storage/disk/memory.js';
import { launch } from '../../support/process.js';

/** How much of this process the kernel has been asked to back with huge pages. */
function advisedKiB() {
  const mappings = readFileSync('/proc/self/smaps', 'utf8').matchAll(/^Size: +(\d+) kB.*?^VmFlags:([^\n]*)/gms);
  return mappings.reduce((sum, [, size, flags]) => sum + (flags.includes(' hg') ? Number(size) : 0), 0);
}

const skip = !existsSync('/sys/kernel/mm/transparent_hugepage') && 'this system has no transparent huge pages';

t.test('all of the memory asks for huge pages', { skip }, async (t) => {
  const before = advisedKiB();
  const memory = allocateAligned(64 << 20);
  t.equal(advisedKiB() - before, memory.length / 1024);
});

for (const flags of [[], ['--no-experimental-ffi'], ['--permission', '--allow-fs-read=*']]) {
  t.test(`the memory comes without a word, and later warnings still show, under [${flags}]`, async (t) => {
    const program = `
      import { allocateAligned } from ${JSON.stringify(import.meta.resolve('#storage/disk/memory.js'))};
      process.on('warning', ({ message }) => console.log(message));
      console.log(allocateAligned(4096).fill(7).at(-1));
      process.emitWarning('from the program');`;
    // tap adds its loaders to every child's NODE_OPTIONS, and they cannot run under --permission.
    const command = ['-u', 'NODE_OPTIONS', process.execPath, ...flags, '--input-type=module', '--eval', program];
    const { stdout, stderr } = await launch('env', command).ended;
    t.equal(stdout, '7\nfrom the program\n', stderr);
  });
}
