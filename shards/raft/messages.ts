import { bool, type Decoded, type Encodable, int32, int64, records, struct, union } from '../../ipc/codec/schema.js';
import { raftOffset } from '../../storage/offsets.js';

/** Offsets are exclusive ends throughout. In a pre-vote and in its grant, `term` is the term that is proposed. */
export const raftMessage = union({
  append: struct({
    term: int32,
    previousEnd: raftOffset,
    previousTerm: int32,
    commit: raftOffset,
    /** Echoed by the follower, to prove that the leader still led after a read began. */
    round: int64,
    /** The leader takes no new records until a full disk has room, and cannot commit without these. */
    fromReserve: bool,
    entries: records,
  }),
  /** The follower's log matches the leader's, and is flushed, up to `match`. `isFull` is about its disk. */
  appended: struct({ term: int32, match: raftOffset, commit: raftOffset, round: int64, isFull: bool }),
  /** The append at `previousEnd` did not fit. The logs agree at most up to `hintEnd`, where the term is `hintTerm`. */
  mismatch: struct({ term: int32, previousEnd: raftOffset, hintEnd: raftOffset, hintTerm: int32, round: int64 }),
  /** The follower takes no entries for now: it is overloaded, or `damaged` and in need of a snapshot. */
  declined: struct({ term: int32, damaged: bool, commit: raftOffset, round: int64, isFull: bool }),
  vote: struct({ term: int32, pre: bool, end: raftOffset, lastTerm: int32 }),
  voted: struct({ term: int32, pre: bool, granted: bool }),
  /** The leader of `term` has stepped down. Followers keep no timer, so they must be told. */
  resigned: struct({ term: int32 }),
  /** The leader hands over: campaign at once. */
  takeOver: struct({ term: int32 }),
  /** The answer to `takeOver` of a node that is shutting down. */
  retiring: struct({ term: int32 }),
});

export type Incoming = Decoded<typeof raftMessage>;
export type Outgoing = Encodable<typeof raftMessage>;
export type Message<Kind extends Incoming['kind']> = Extract<Incoming, { kind: Kind }>;
