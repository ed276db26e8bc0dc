/** The layout of journal files. docs/on-disk-format.md describes it. */
import { crc32c } from '@node-rs/crc32';
import { readInt64, writeInt32, writeInt64 } from '../../ipc/codec/bytes.js';
import { FORMAT_VERSION } from '../../ipc/codec/compile.js';
import { isIntact, PREFIX_BYTES } from '../log/entry.js';

export const JOURNAL_DIRECTORY = 'journal';

const MAGIC = 0x4d524a4c;
const At = {
  checksum: 4,
  version: 8,
  flags: 10,
  directoryId: 12,
  generation: 28,
  shard: 32,
  shardCount: 34,
  sequence: 36,
  number: 40,
  oldestNeeded: 48,
  length: 52,
} as const;
const WHOLE_FLAG = 1;
const SUCCESSOR_FLAG = 2;

export const COMMIT_HEADER_BYTES = 56;
export const RECORD_HEADER_BYTES = 17;
/** The commit's checksum leaves the body of an entry this large to the entry's own. */
export const SELF_CHECKED_BYTES = 2048;

export const RecordKind = {
  append: 1,
  truncate: 2,
  vote: 3,
  /** Says nothing but the commit offset, which every record carries. */
  commit: 4,
  /** All that recovery needs of a log, short of later records. */
  state: 5,
  /** A state that counts only once a `confirm` follows it, since its segments are still being flushed. */
  draft: 6,
  confirm: 7,
  drop: 8,
  /** The size at which segments are sealed from here on. Replay needs it before the topic's settings are known. */
  segmentBytes: 9,
  /** An append whose whole blocks are in a segment. */
  pointer: 10,
} as const;
export type RecordKind = (typeof RecordKind)[keyof typeof RecordKind];

/** The journal that one shard wrote during one run of the node. */
export interface Stream {
  readonly directoryId: string;
  readonly generation: number;
  readonly shard: number;
  readonly shardCount: number;
}

export interface CommitHeader {
  /** The file's place in its stream. */
  readonly sequence: number;
  readonly number: number;
  /** The first file that recovery must read. */
  readonly oldestNeeded: number;
  /** The stream holds a state for every log of its shard, so older generations no longer count. */
  readonly whole: boolean;
  /** The next file exists, so that losing it cannot pass for the end of the stream. */
  readonly hasSuccessor: boolean;
}

export function generationPath(generation: number): string {
  return `${JOURNAL_DIRECTORY}/${generation}`;
}

export function journalPath({ generation, shard, shardCount }: Stream, sequence: number): string {
  return `${generationPath(generation)}/${shard}-of-${shardCount}-${sequence}.journal`;
}

export function parseJournalName(name: string): { shard: number; shardCount: number; sequence: number } | null {
  const match = /^(\d+)-of-(\d+)-(\d+)\.journal$/.exec(name);
  return match && { shard: Number(match[1]), shardCount: Number(match[2]), sequence: Number(match[3]) };
}

/** The part of a commit's header that is the same throughout a stream. */
export function headerTemplate(stream: Stream): Buffer {
  const header = Buffer.alloc(COMMIT_HEADER_BYTES);
  writeInt32(header, MAGIC, 0);
  header.writeUInt16BE(FORMAT_VERSION, At.version);
  header.write(stream.directoryId, At.directoryId, 16, 'base64url');
  writeInt32(header, stream.generation, At.generation);
  header.writeUInt16BE(stream.shard, At.shard);
  header.writeUInt16BE(stream.shardCount, At.shardCount);
  return header;
}

/** `skips` holds the start and end of each range that the checksum leaves out. */
function checksum(commit: Buffer, skips: readonly number[]): number {
  let sum = 0;
  let from: number = At.version;
  for (let i = 0; i < skips.length; i += 2) {
    sum = crc32c(commit.subarray(from, skips[i]), sum);
    from = skips[i + 1] as number;
  }
  return crc32c(commit.subarray(from), sum);
}

export function sealCommit(commit: Buffer, template: Buffer, header: CommitHeader, skips: readonly number[]): void {
  commit.set(template);
  commit[At.flags + 1] = (header.whole ? WHOLE_FLAG : 0) | (header.hasSuccessor ? SUCCESSOR_FLAG : 0);
  writeInt32(commit, header.sequence, At.sequence);
  writeInt64(commit, header.number, At.number);
  writeInt32(commit, header.oldestNeeded, At.oldestNeeded);
  writeInt32(commit, commit.length, At.length);
  writeInt32(commit, checksum(commit, skips), At.checksum);
}

/** The length that `block` claims, if it opens a commit of this stream and file; else 0. */
export function claimedLength(block: Buffer, template: Buffer, sequence: number): number {
  const ours =
    block.length >= COMMIT_HEADER_BYTES &&
    block.readUInt32BE(0) === MAGIC &&
    block.readUInt32BE(At.sequence) === sequence &&
    template.compare(block, At.directoryId, At.sequence, At.directoryId, At.sequence) === 0;
  return ours ? block.readUInt32BE(At.length) : 0;
}

export function commitVersion(commit: Buffer): number {
  return commit.readUInt16BE(At.version);
}

export function readHeader(commit: Buffer): CommitHeader {
  return {
    sequence: commit.readUInt32BE(At.sequence),
    number: readInt64(commit, At.number),
    oldestNeeded: commit.readUInt32BE(At.oldestNeeded),
    whole: (commit.readUInt16BE(At.flags) & WHOLE_FLAG) !== 0,
    hasSuccessor: (commit.readUInt16BE(At.flags) & SUCCESSOR_FLAG) !== 0,
  };
}

export function isIntactCommit(commit: Buffer): boolean {
  if (commit.length < COMMIT_HEADER_BYTES) return false;
  const skips: number[] = [];
  for (let at = COMMIT_HEADER_BYTES; at < commit.length;) {
    const body = at + RECORD_HEADER_BYTES;
    if (body > commit.length) return false;
    const end = recordEnd(commit, at);
    if (end > commit.length) return false;
    if (commit[at] === RecordKind.append && end - body >= SELF_CHECKED_BYTES) {
      if (!isIntact(commit, body, end)) return false;
      skips.push(body + PREFIX_BYTES, end);
    }
    at = end;
  }
  return checksum(commit, skips) === commit.readUInt32BE(At.checksum);
}

export interface RecordSource {
  readonly group: number;
  /** The highest offset known to be committed, so that replay can commit as it goes. */
  readonly commitTarget: number;
}

export function writeRecordHeader(
  target: Buffer,
  at: number,
  kind: RecordKind,
  of: RecordSource,
  length: number,
): void {
  target[at] = kind;
  writeInt32(target, length, at + 1);
  writeInt32(target, of.group, at + 5);
  writeInt64(target, of.commitTarget, at + 9);
}

export function recordEnd(commit: Buffer, at: number): number {
  return at + RECORD_HEADER_BYTES + commit.readUInt32BE(at + 1);
}

export function recordGroup(commit: Buffer, at: number): number {
  return commit.readInt32BE(at + 5);
}

export function recordCommitTarget(commit: Buffer, at: number): number {
  return readInt64(commit, at + 9);
}

export function recordBody(commit: Buffer, at: number): Buffer {
  return commit.subarray(at + RECORD_HEADER_BYTES, recordEnd(commit, at));
}
