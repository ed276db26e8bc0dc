import { randomFillSync } from 'node:crypto';
import { FileDisk } from '../../storage/disk/file-disk.js';
import { SHAPES } from '../load/shapes.js';
import { saturate } from '../load/steps.js';
import { rate } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';

/** About half of what bulk has in flight. */
const WRITE_BYTES = 4 << 20;

/** Bytes a second into one new file, which is the least that a broker must do to keep what it acknowledges. */
async function appendPlainly(trial: Trial): Promise<number> {
  const { directory } = trial.local;
  const disk = new FileDisk({ directory, ioCounter: new SharedArrayBuffer(4), backgroundLimit: 1, maxOpenFiles: 1 });
  const [path, block] = [trial.uniqueName(), randomFillSync(disk.allocate(WRITE_BYTES))];
  await disk.writeFile(path, Buffer.alloc(0));
  // Not sooner, since freeing the file's blocks would keep the disk busy during the broker's turn.
  trial.defer(() => disk.remove(path));
  const startMs = performance.now();
  const seconds = (): number => (performance.now() - startMs) / 1000;
  let bytes = 0;
  do {
    await disk.writeDurably(path, bytes, [block]);
    bytes += WRITE_BYTES;
  } while (seconds() < trial.options.seconds && bytes < trial.budgetBytes);
  return bytes / seconds();
}

export const disk: Scenario = {
  name: 'disk',
  summary: 'bulk beside plain flushed appends to one file on the same disk',
  needs: 'processes',
  async run(trial) {
    const plain = await appendPlainly(trial);
    const [{ count, seconds }] = await saturate(trial, SHAPES.bulk);
    const bulk = (count * SHAPES.bulk.recordBytes) / seconds;
    return [
      rate('bandwidth', bulk / 1e6, 'MB/s'),
      { name: 'plain appends', value: plain / 1e6, unit: 'MB/s', better: null },
      { name: 'share of plain', value: (100 * bulk) / plain, unit: '%', better: null },
    ];
  },
};
