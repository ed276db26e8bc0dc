/** The state of one Raft replica, and what it needs from outside. The core does no I/O and reads no clock itself. */
import type { Log } from '../../storage/log/log.js';
import { RAFT_ZERO, type RaftOffset } from '../../storage/offsets.js';
import { includes, type Member, type Membership, NO_MEMBERS } from './membership.js';
import type { Outgoing } from './messages.js';
import type { Progress } from './progress.js';

/** The types of Raft's own entries. State machines take theirs from `shards/machines/ids.ts`. */
export const TERM_START_ENTRY = 1;
export const MEMBERSHIP_ENTRY = 2;

/** The log's bookkeeping, all of it in memory. Changes reach the disk in order, and `durable` follows. */
export type RaftLog = Pick<
  Log,
  | 'term'
  | 'vote'
  | 'saveVote'
  | 'end'
  | 'kafkaEnd'
  | 'durable'
  | 'committed'
  | 'termAt'
  | 'lastTerm'
  | 'termEnd'
  | 'appendHidden'
  | 'appendReplicated'
  | 'truncate'
  | 'afterFlush'
  | 'commit'
  | 'pendingFrom'
>;

export interface Effects {
  nowMs(): number;
  /** From 0 up to 1. */
  random(): number;
  isReachable(member: Member): boolean;
  /** Whether the link to `member` has room for more entries. */
  hasRoom(member: Member): boolean;
  /** Whether this node can store `entries` now, if need be `fromReserve` of a full disk. */
  canStore(entries: Buffer, fromReserve: boolean): boolean;
  /** Whether the disk is full, or has no room for the snapshot that this replica needs. */
  isFull(): boolean;
  send(to: Member, message: Outgoing): void;
  /** Reads committed entries from `follower.next`, then calls `onEntriesRead`. */
  readEntries(follower: Progress): void;
  /** Sends a snapshot, then calls `onSnapshotSent`. */
  sendSnapshot(follower: Progress): void;
  /** Asks for `tick` to be called until it returns false. */
  wake(): void;
  /** The role, the leader, the membership or the set of members in sync has changed. */
  changed(): void;
  /** A majority has answered this round. */
  confirmed(round: number): void;
}

export class Raft {
  role: 'follower' | 'candidate' | 'leader' = 'follower';
  /** Believed in, and shielded from elections, until its link closes, it resigns or a later term appears. */
  leader: Member | null = null;
  /** Known to be committed. The log applies up to here, at its own pace. */
  commit: RaftOffset = RAFT_ZERO;
  /** Some committed entry is unreadable, so this replica must be replaced by a snapshot. */
  damaged = false;
  /** Set while a node shuts down, so that it does not win back what it handed over. */
  retiring = false;

  appliedMembership: Membership = NO_MEMBERS;
  /** Membership entries that are not yet applied. The newest counts from the moment that it is in the log. */
  pendingMemberships: { end: RaftOffset; membership: Membership }[] = [];

  electionAtMs = Infinity;
  attempts = 0;
  preVotes: Member[] | null = null;
  votes: Member[] = [];

  /** As a follower: how far the log is known to match this term's leader, and the last round heard from it. */
  verified: RaftOffset = RAFT_ZERO;
  acknowledged: RaftOffset = RAFT_ZERO;
  heardRound = 0;

  followers: Progress[] = [];
  /** The end of this leader's first entry. Nothing commits by count before it does. */
  termStartEnd: RaftOffset = RAFT_ZERO;
  round = 0;
  confirmedRound = 0;
  /** Copies that a commit waits for, if more than a majority, as long as that many members are in sync. */
  wantedCopies = 0;
  /** How long a member may lag and still count as in sync. */
  maxLagMs = 30_000;
  stuckSinceMs = Infinity;
  /** It leads on while a follower that it needs is behind, and takes no proposals until its whole log is committed. */
  isHeldUp = false;
  /** When a leader that depends on a full follower may next ask whether another could do without it. */
  offerAtMs = -Infinity;
  transfer: { to: Member; untilMs: number } | null = null;
  /** Who was last told to take over, and where the log ended then. */
  successor: { member: Member; from: RaftOffset } | null = null;

  constructor(
    readonly self: Member,
    readonly log: RaftLog,
    readonly effects: Effects,
    /** Differs between groups, so that their candidates are staggered differently. */
    readonly spread: number,
  ) {}

  get term(): number {
    return this.log.term;
  }

  get membership(): Membership {
    const pending = this.pendingMemberships;
    return pending.length === 0 ? this.appliedMembership : (pending[pending.length - 1]?.membership as Membership);
  }

  /** A replica whose removal is not yet committed may hold the only longest log, so it too must be able to stand. */
  get mayCampaign(): boolean {
    return includes(this.membership.voters, this.self) || includes(this.appliedMembership.voters, this.self);
  }

  progressOf(member: Member): Progress | undefined {
    for (const follower of this.followers) {
      if (follower.member.node === member.node && follower.member.incarnation === member.incarnation) return follower;
    }
    return undefined;
  }

  /** Leaves every role without a word, so that a flush that is still under way leads to nothing. */
  halt(): void {
    this.role = 'follower';
    this.leader = null;
    this.followers = [];
    this.transfer = null;
  }

  commitTo(offset: RaftOffset): void {
    if (offset <= this.commit) return;
    this.commit = offset;
    this.log.commit(offset);
  }
}
