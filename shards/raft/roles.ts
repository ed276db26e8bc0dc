/** Changes of role. */
import { EMPTY } from '../../ipc/codec/bytes.js';
import { RAFT_ZERO } from '../../storage/offsets.js';
import { everyone, includes, isSame, type Member } from './membership.js';
import { Progress } from './progress.js';
import { type Raft, TERM_START_ENTRY } from './state.js';

/** The head start that each candidate has over the next. */
const STAGGER_MS = 75;
const DAMAGED_DELAY_MS = 2000;

/** Sets the time at which this replica will campaign, unless it hears of a leader first. */
export function scheduleElection(raft: Raft, delayMs: number): void {
  raft.electionAtMs = raft.effects.nowMs() + delayMs + (raft.damaged ? DAMAGED_DELAY_MS : 0);
  raft.effects.wake();
}

/** Forgets the leader, and campaigns after those of better rank have had their chance. */
export function loseLeader(raft: Raft): void {
  const { leader, self, spread } = raft;
  const rivals = raft.membership.voters.filter((voter) => leader === null || !isSame(voter, leader));
  const index = rivals.findIndex((voter) => isSame(voter, self));
  raft.leader = null;
  raft.attempts = 0;
  scheduleElection(raft, STAGGER_MS * (index < 0 ? rivals.length + 1 : (index + spread) % rivals.length));
  raft.effects.changed();
}

/** Stops leading or campaigning, in the same term. */
export function stepDown(raft: Raft): void {
  for (const { member } of raft.followers) raft.effects.send(member, { kind: 'resigned', term: raft.term });
  raft.role = 'follower';
  raft.followers = [];
  raft.preVotes = null;
  raft.transfer = null;
  raft.isHeldUp = false;
  loseLeader(raft);
}

export function enterTerm(raft: Raft, term: number, vote: Member | null): void {
  const { attempts } = raft;
  // Whoever raised the term is about to ask for votes or to lead, and needs no news of our resignation.
  raft.followers = [];
  raft.log.saveVote(term, vote);
  raft.verified = RAFT_ZERO;
  raft.acknowledged = RAFT_ZERO;
  raft.heardRound = 0;
  stepDown(raft);
  raft.attempts = attempts;
  postponeElection(raft);
}

/** Waits for an election that is under way. The wait grows, so that a slow machine still lets one finish. */
export function postponeElection(raft: Raft): void {
  const baseMs = Math.min(STAGGER_MS * 2 ** Math.min(raft.attempts + 1, 8), 1000);
  scheduleElection(raft, baseMs * (1 + raft.effects.random()));
}

export function follow(raft: Raft, leader: Member): void {
  if (raft.leader !== null) return;
  raft.role = 'follower';
  raft.leader = leader;
  raft.preVotes = null;
  raft.attempts = 0;
  raft.electionAtMs = Infinity;
  raft.effects.changed();
}

export function becomeLeader(raft: Raft): void {
  raft.role = 'leader';
  raft.leader = raft.self;
  raft.preVotes = null;
  raft.attempts = 0;
  raft.electionAtMs = Infinity;
  raft.stuckSinceMs = Infinity;
  trackMembers(raft);
  // Until they show otherwise, or every election would fail writes for want of replicas in sync.
  for (const follower of raft.followers) follower.inSync = follower.isVoter && follower.reachable;
  raft.termStartEnd = raft.log.appendHidden(TERM_START_ENTRY, EMPTY, raft.term).end;
  raft.effects.changed();
}

/** Brings the leader's list of followers into line with the membership. */
export function trackMembers(raft: Raft): void {
  const { membership, self, log, effects } = raft;
  raft.followers = everyone(membership)
    .filter((member) => !isSame(member, self))
    .map((member) => {
      const follower = raft.progressOf(member) ?? new Progress(member, log.end, effects.isReachable(member));
      follower.isVoter = includes(membership.voters, member);
      return follower;
    });
}
