import { EMPTY } from '../../ipc/codec/bytes.js';
import { OperatorError } from '../../ipc/errors.js';
import { shardOf } from '../../ipc/placement.js';
import type { Disk } from '../disk/disk.js';
import { type CommitHeader, generationPath, JOURNAL_DIRECTORY, parseJournalName, type Stream } from './format.js';
import { RESTORE_ADVICE, StreamReader } from './reader.js';

/** Marks a generation all of whose shards hold their logs, so that nothing older is ever read again. */
const READY_NAME = /^ready-(\d+)$/;

/** A stream that speaks for the groups that pass `owns`. */
export interface Source {
  readonly reader: StreamReader;
  readonly last: CommitHeader;
  owns(group: number): boolean;
}

/** Newest first. */
async function listGenerations(disk: Disk): Promise<number[]> {
  const names = await disk.list(JOURNAL_DIRECTORY);
  return names
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .sort((a, b) => b - a);
}

function holds({ shard, shardCount }: Stream, group: number): boolean {
  return shardOf(group, shardCount) === shard;
}

/** Shards divide one range evenly, so two of them can share groups only where their parts of it meet. */
function overlap(a: Stream, b: Stream): boolean {
  return a.shard * b.shardCount < (b.shard + 1) * a.shardCount && b.shard * a.shardCount < (a.shard + 1) * b.shardCount;
}

/**
 * Finds the streams that hold the groups of `own`. For each group that is the newest whole stream of a shard that
 * held it. A stream that never became whole was cut short during recovery, and has nothing that its elders lack.
 */
export async function findSources(disk: Disk, own: Stream, window: Buffer): Promise<Source[]> {
  const sources: Source[] = [];
  for (const generation of await listGenerations(disk)) {
    if (generation === own.generation) continue;
    const path = disk.describe(generationPath(generation));
    if (generation > own.generation) throw new OperatorError(`${path} is newer than the node file: ${RESTORE_ADVICE}`);
    const names = await disk.list(generationPath(generation));
    const files = names.flatMap((name) => parseJournalName(name) ?? []);
    const readyCount = names.map((name) => READY_NAME.exec(name)?.[1]).find(Boolean);
    const shardCount = Number(readyCount ?? files[0]?.shardCount ?? 0);
    let covered = shardCount > 0;
    for (let shard = 0; shard < shardCount; shard++) {
      const stream = { directoryId: own.directoryId, generation, shard, shardCount };
      if (!overlap(stream, own)) continue;
      const sequences = files.filter((file) => file.shard === shard).map((file) => file.sequence);
      const reader = new StreamReader(disk, stream, sequences, window);
      const last = await reader.findLast();
      if (last?.whole) {
        const newer = sources.map((source) => source.reader.stream);
        const owns = (group: number): boolean =>
          holds(own, group) && holds(stream, group) && !newer.some((other) => holds(other, group));
        sources.push({ reader, last, owns });
      } else if (readyCount) {
        throw new OperatorError(`the journal of shard ${shard} in ${path} is missing or damaged: ${RESTORE_ADVICE}`);
      } else {
        covered = false;
      }
    }
    if (covered) break;
  }
  return sources;
}

export async function retireGenerationsBefore(disk: Disk, { generation, shardCount }: Stream): Promise<void> {
  await disk.writeFile(`${generationPath(generation)}/ready-${shardCount}`, EMPTY);
  await disk.flushDirectory(generationPath(generation));
  for (const older of await listGenerations(disk))
    if (older < generation) await disk.removeDirectory(generationPath(older));
}
