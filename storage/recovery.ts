/** Rebuilds logs from the journals of earlier generations. */
import { copyOf } from '../ipc/codec/bytes.js';
import type { Disk } from './disk/disk.js';
import {
  COMMIT_HEADER_BYTES,
  RecordKind,
  recordBody,
  recordCommitTarget,
  recordEnd,
  recordGroup,
} from './journal/format.js';
import type { Source } from './journal/generations.js';
import { type FollowedPointer, PointerReader, pointerCodec } from './journal/pointer.js';
import { type LogState, stateCodec } from './log/state.js';
import { advance, RAFT_ZERO, type RaftOffset } from './offsets.js';

export interface Replayer {
  /** A pointer comes as the append that it stands for. */
  replay(kind: number, body: Buffer, commitTarget: RaftOffset, pointer?: FollowedPointer): void;
}

export interface Recipient {
  /** Takes a log's last state, and returns what takes the records after it. */
  restore(state: LogState): Replayer;
  /** Resolves when it can take more. */
  pace(): Promise<void>;
}

/** A state, and the place of its record among all those of the stream. */
interface Found {
  readonly body: Buffer;
  readonly ordinal: number;
}

function isReplayed(kind: number | undefined): kind is number {
  return kind !== undefined && (kind <= RecordKind.commit || kind >= RecordKind.segmentBytes);
}

async function forEachRecord(
  { reader, last, owns }: Source,
  visit: (commit: Buffer, at: number, group: number, ordinal: number) => Promise<void> | undefined,
  pace?: () => Promise<void>,
): Promise<void> {
  let ordinal = 0;
  for await (const commit of reader.commits(last)) {
    for (let at = COMMIT_HEADER_BYTES; at < commit.length; at = recordEnd(commit, at)) {
      const group = recordGroup(commit, at);
      const slow = owns(group) && visit(commit, at, group, ordinal++);
      if (slow) await slow;
    }
    await pace?.();
  }
}

/** The first of two passes restores each log's last state. It resolves to the second, which replays what follows. */
export async function restoreStates(disk: Disk, source: Source, recipient: Recipient): Promise<() => Promise<void>> {
  const states = new Map<number, Found>();
  const drafts = new Map<number, Found>();
  const lastChanges = new Map<number, number>();
  await forEachRecord(source, (commit, at, group, ordinal) => {
    const kind = commit[at];
    if (isReplayed(kind)) return void lastChanges.set(group, ordinal);
    const draft = drafts.get(group);
    drafts.delete(group);
    if (kind === RecordKind.draft) drafts.set(group, { body: copyOf(recordBody(commit, at)), ordinal });
    else if (kind === RecordKind.state) states.set(group, { body: copyOf(recordBody(commit, at)), ordinal });
    else if (kind === RecordKind.drop) states.delete(group);
    else if (draft) states.set(group, draft);
  });

  const changed = new Map<number, { replayer: Replayer; after: number }>();
  for (const [group, { body, ordinal }] of states) {
    const replayer = recipient.restore(stateCodec.decode(body));
    if ((lastChanges.get(group) ?? -1) > ordinal) changed.set(group, { replayer, after: ordinal });
    states.delete(group);
  }
  const pointers = new PointerReader(disk);
  const replay = (commit: Buffer, at: number, group: number, ordinal: number): Promise<void> | undefined => {
    const kind = commit[at];
    const log = changed.get(group);
    if (!log || ordinal < log.after || !isReplayed(kind)) return;
    const body = copyOf(recordBody(commit, at));
    const commitTarget = advance(RAFT_ZERO, recordCommitTarget(commit, at));
    if (kind !== RecordKind.pointer) return void log.replayer.replay(kind, body, commitTarget);
    return pointers
      .follow(pointerCodec.decode(body))
      .then((pointer) => log.replayer.replay(RecordKind.append, pointer.entry, commitTarget, pointer));
  };
  return async () => {
    if (changed.size > 0) await forEachRecord(source, replay, recipient.pace);
  };
}
