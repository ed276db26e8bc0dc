/** Reads the logs of a node that is not running, and writes nothing. */
import { Background } from '../background.js';
import { type SegmentContext, type Surroundings, segmentContext } from '../context.js';
import { RecordKind } from '../journal/format.js';
import { findSources } from '../journal/generations.js';
import type { FollowedPointer } from '../journal/pointer.js';
import { Flaws } from '../log/flaws.js';
import { PendingEntry, PendingList } from '../log/pending.js';
import { ballotCodec, type LogState, truncationCodec } from '../log/state.js';
import { Terms } from '../log/terms.js';
import type { LogIdentity } from '../log/types.js';
import { later, type RaftOffset } from '../offsets.js';
import { type Replayer, restoreStates } from '../recovery.js';
import { refuseSegmentsWithoutJournal } from '../segments/orphans.js';
import { Segment } from '../segments/segment.js';

/** A log as its last checkpoint left it, and the entries after that, which only the journal holds. */
export class StoredLog implements Replayer {
  readonly segments: Segment[];
  readonly journalled = new PendingList();
  readonly flaws = new Flaws();
  ballot: LogState['ballot'];
  committed: RaftOffset;
  end: RaftOffset;

  constructor(
    context: SegmentContext,
    readonly state: LogState,
  ) {
    const { snapshot, pending, ballot } = state;
    this.segments = snapshot.segments.map((segment) => new Segment(context, segment));
    const terms = new Terms(snapshot.terms);
    for (const segment of this.segments) segment.terms = terms;
    this.ballot = ballot;
    this.committed = snapshot.committed;
    this.end = snapshot.committed;
    for (const entry of pending) this.replay(RecordKind.append, entry, snapshot.committed);
  }

  replay(kind: number, body: Buffer, commitTarget: RaftOffset, pointer?: FollowedPointer): void {
    if (pointer) this.flaws.note(this.end, pointer);
    this.committed = later(this.committed, commitTarget);
    if (kind === RecordKind.append) {
      const entry = new PendingEntry(this.end, body, null);
      this.journalled.push(entry);
      this.end = entry.end;
    } else if (kind === RecordKind.truncate) {
      this.end = truncationCodec.decode(body);
      this.journalled.truncate(this.end);
      this.flaws.truncate(this.end);
    } else if (kind === RecordKind.vote) {
      this.ballot = ballotCodec.decode(body);
    }
  }
}

const IGNORED: Replayer = { replay() {} };

/** The wanted logs, one journal's worth in memory at a time. Throws an OperatorError if a journal is damaged. */
export async function* storedLogs(
  surroundings: Surroundings,
  directoryId: string,
  isWanted: (identity: LogIdentity) => boolean,
): AsyncGenerator<StoredLog> {
  const { disk, clock, sizes } = surroundings;
  const fail = (error: Error): never => {
    throw error;
  };
  const context = segmentContext(surroundings, new Background(clock, fail, () => {}));
  const everything = { directoryId, generation: Infinity, shard: 0, shardCount: 1 };
  const sources = await findSources(disk, everything, disk.allocate(sizes.slabBytes));
  if (sources.length === 0) await refuseSegmentsWithoutJournal(disk, everything);
  for (const source of sources) {
    const logs: StoredLog[] = [];
    const restore = (state: LogState): Replayer => {
      if (!isWanted(state.identity)) return IGNORED;
      logs.push(new StoredLog(context, state));
      return logs.at(-1) as StoredLog;
    };
    const replay = await restoreStates(disk, source, { restore, pace: async () => {} });
    await replay();
    yield* logs.sort((a, b) => a.state.identity.group - b.state.identity.group);
  }
}
