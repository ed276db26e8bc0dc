import { OperatorError } from '../../ipc/errors.js';
import { shardOf } from '../../ipc/placement.js';
import type { Disk } from '../disk/disk.js';
import { JOURNAL_DIRECTORY, type Stream } from '../journal/format.js';
import { RESTORE_ADVICE } from '../journal/reader.js';
import { parseFileName, SEGMENT_DIRECTORY } from './format.js';

/** The files that earlier runs made for the groups of this shard. */
async function olderFiles(disk: Disk, own: Stream): Promise<{ path: string; name: string }[]> {
  return (await disk.list(SEGMENT_DIRECTORY)).flatMap((fileName) => {
    const file = parseFileName(fileName);
    const isOurs = file && file.generation < own.generation && shardOf(file.group, own.shardCount) === own.shard;
    return isOurs ? [{ path: `${SEGMENT_DIRECTORY}/${fileName}`, name: file.name }] : [];
  });
}

/** Removes what an earlier run made but never listed, or unlisted but never deleted. */
export async function removeOrphans(disk: Disk, own: Stream, listed: ReadonlySet<string>): Promise<void> {
  for (const { path, name } of await olderFiles(disk, own)) if (!listed.has(name)) await disk.remove(path);
}

/** Without a journal every segment would pass for an orphan. */
export async function refuseSegmentsWithoutJournal(disk: Disk, own: Stream): Promise<void> {
  if ((await olderFiles(disk, own)).length === 0) return;
  const [segments, journal] = [SEGMENT_DIRECTORY, JOURNAL_DIRECTORY].map((path) => disk.describe(path));
  throw new OperatorError(`${segments} holds data, but ${journal} does not describe it: ${RESTORE_ADVICE}`);
}
