import { RAFT_ZERO, type RaftOffset } from '../../storage/offsets.js';
import type { Member } from './membership.js';

/** What a leader knows of one other member. */
export class Progress {
  isVoter = false;
  inSync = false;
  /** As its last answer said of its disk. */
  isFull = false;
  /** It has refused to take over, which holds until its link is renewed. */
  isRetiring = false;
  /** The member has flushed the leader's log up to here. */
  match: RaftOffset = RAFT_ZERO;
  /** Probing sends empty appends until one fits. Streaming pipelines entries. Installing waits for a snapshot. */
  mode: 'probing' | 'streaming' | 'installing' = 'streaming';
  /** The end of each append that is not yet acknowledged. */
  readonly inFlight: RaftOffset[] = [];
  /** Committed entries are being read for it. */
  reading = false;
  sentCommit: RaftOffset = RAFT_ZERO;
  knownCommit: RaftOffset = RAFT_ZERO;
  sentRound = 0;
  round = 0;
  /** When to ask again if it owes an answer; Infinity while it owes none. */
  retryAtMs = Infinity;
  retries = 0;
  /** It keeps up if it soon reaches `chasedEnd`, where the leader's log ended at `chasedSinceMs`. */
  chasedEnd: RaftOffset = RAFT_ZERO;
  chasedSinceMs = Infinity;
  /** Its `match` when the leader last found itself stuck. */
  awaitedFrom: RaftOffset = RAFT_ZERO;
  /** The end of the last snapshot that it was sent, and until when the entries after that are kept for it. */
  copiedEnd: RaftOffset = RAFT_ZERO;
  keptUntilMs = -Infinity;

  constructor(
    readonly member: Member,
    public next: RaftOffset,
    public reachable: boolean,
  ) {}

  probeFrom(next: RaftOffset): void {
    this.mode = 'probing';
    this.next = next;
    this.inFlight.length = 0;
  }
}
