/** Keeps one broker's disk work out of the next run. */
import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from './targets/local.js';

const PAUSE_MS = 500;
/** Another program may be freeing space for good. */
const MOST_READINGS = 60;

export interface Room {
  readonly bytes: number;
  readonly files: number;
}

/** A deleted topic's files go in the background, which takes seconds on a disk that discards freed blocks. */
export async function untilNothingIsFreed(readRoom: () => Promise<Room>): Promise<void> {
  let before = await readRoom();
  for (let readings = 1; readings < MOST_READINGS; readings++) {
    const now = await readRoom();
    if (now.bytes <= before.bytes && now.files <= before.files) return;
    before = now;
  }
}

/** Resolves once deletions have ended on the file system of `directory`, and all that was left unflushed is written. */
export function settleDisk(directory: string): Promise<void> {
  return untilNothingIsFreed(async () => {
    await sleep(PAUSE_MS);
    await run('sync');
    const { bsize, bfree, ffree } = await statfs(directory);
    return { bytes: bsize * bfree, files: ffree };
  });
}
