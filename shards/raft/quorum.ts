/** What a leader concludes from its followers taken together. */
import { RAFT_ZERO, type RaftOffset } from '../../storage/offsets.js';
import { isMajority, isSame, type Member, majorityOf } from './membership.js';
import type { Progress } from './progress.js';
import type { Raft } from './state.js';

/** A member that reaches the leader's former log end this quickly is in sync. */
const CAUGHT_UP_MS = 1000;

const matchOf = (follower: Progress): RaftOffset => follower.match;
const roundOf = (follower: Progress): number => follower.round;
const isFullVoter = (follower: Progress): boolean => follower.isFull && follower.isVoter;

/** The highest value that `needed` voters have reached, or `none`. Groups are small, so this counts without sorting. */
function reachedBy<Value extends number>(
  raft: Raft,
  needed: number,
  own: Value,
  measure: (follower: Progress) => Value,
  none: Value,
): Value {
  const { followers } = raft;
  let otherVoters = 0;
  for (const follower of followers) if (follower.isVoter) otherVoters++;
  const ownVote = raft.membership.voters.length - otherVoters;
  let best = none;
  for (let index = -1; index < followers.length; index++) {
    const candidate = index < 0 ? own : measure(followers[index] as Progress);
    if (candidate <= best) continue;
    let count = own >= candidate ? ownVote : 0;
    for (const follower of followers) if (follower.isVoter && measure(follower) >= candidate) count++;
    if (count >= needed) best = candidate;
  }
  return best;
}

export function advanceCommit(raft: Raft): void {
  let needed = majorityOf(raft.membership.voters);
  if (raft.wantedCopies > needed) needed = Math.max(needed, Math.min(raft.wantedCopies, inSyncVoters(raft).length));
  const offset = reachedBy(raft, needed, raft.log.durable, matchOf, RAFT_ZERO);
  // An older term's entry on a majority can still be overwritten, until an entry of this term covers it.
  if (offset < raft.termStartEnd || offset <= raft.commit) return;
  raft.stuckSinceMs = Infinity;
  raft.commitTo(offset);
  if (offset >= raft.log.end) setHeldUp(raft, false);
}

function setHeldUp(raft: Raft, isHeldUp: boolean): void {
  if (raft.isHeldUp === isHeldUp) return;
  raft.isHeldUp = isHeldUp;
  raft.effects.changed();
}

/**
 * Holds up a stuck leader if a voter that is behind is catching up, or waits for room to. Returns whether one is. An
 * election would only begin its copy again, and the winner could serve no reads before that voter had caught up.
 */
export function awaitCatchUp(raft: Raft): boolean {
  let isAwaited = false;
  for (const follower of raft.followers) {
    const { isVoter, reachable, mode, match, isFull, awaitedFrom } = follower;
    const isComing = mode === 'installing' || (match < raft.commit && (isFull || match > awaitedFrom));
    isAwaited ||= isVoter && reachable && isComing;
    follower.awaitedFrom = match;
  }
  // Another leader could do better if the fault is in this one's disk.
  if (!isAwaited || raft.damaged || raft.log.durable <= raft.commit) return false;
  setHeldUp(raft, true);
  return true;
}

/**
 * Takes the followers that hold up the next commit out of sync, so that it needs only a majority. Returns whether that
 * helped. A new leader would count them in again, and wait as long.
 */
export function commitWithoutLaggards(raft: Raft): boolean {
  const { commit, termStartEnd } = raft;
  for (const follower of raft.followers) {
    if (follower.match <= commit || follower.match < termStartEnd) setInSync(raft, follower, false);
  }
  advanceCommit(raft);
  return raft.commit > commit;
}

/** Whether there is no majority in sync without a full disk, so that new records could not commit. */
export function lacksRoom(raft: Raft): boolean {
  if (!raft.followers.some(isFullVoter)) return false;
  return !isMajority(raft.membership.voters, (voter) => {
    const follower = raft.progressOf(voter);
    return follower === undefined || (follower.inSync && !follower.isFull);
  });
}

export function advanceRound(raft: Raft, follower: Progress, round: number): void {
  if (round <= follower.round) return;
  follower.round = round;
  confirmRounds(raft);
}

export function confirmRounds(raft: Raft): void {
  const round = reachedBy(raft, majorityOf(raft.membership.voters), raft.round, roundOf, 0);
  if (round <= raft.confirmedRound) return;
  raft.confirmedRound = round;
  raft.effects.confirmed(round);
}

export function reachesMajority(raft: Raft): boolean {
  return isMajority(raft.membership.voters, (voter) => isSame(voter, raft.self) || raft.effects.isReachable(voter));
}

export function isInSync(raft: Raft, member: Member): boolean {
  return isSame(member, raft.self) || raft.progressOf(member)?.inSync === true;
}

export function inSyncVoters(raft: Raft): Member[] {
  return raft.membership.voters.filter((voter) => isInSync(raft, voter));
}

export function setInSync(raft: Raft, follower: Progress, inSync: boolean): void {
  if (follower.inSync === inSync) return;
  follower.inSync = inSync;
  raft.effects.changed();
}

/** Under steady load a healthy follower never stands at the log end, so it is judged by where the end recently was. */
export function trackLag(raft: Raft, follower: Progress): void {
  const { end } = raft.log;
  if (follower.match >= end) {
    follower.chasedSinceMs = Infinity;
    if (follower.mode === 'streaming') setInSync(raft, follower, true);
    return;
  }
  const nowMs = raft.effects.nowMs();
  const lagMs = nowMs - follower.chasedSinceMs;
  if (lagMs >= 0 && follower.match < follower.chasedEnd) {
    if (lagMs > raft.maxLagMs) setInSync(raft, follower, false);
    return;
  }
  if (lagMs >= 0 && lagMs <= CAUGHT_UP_MS && follower.mode === 'streaming') setInSync(raft, follower, true);
  follower.chasedEnd = end;
  follower.chasedSinceMs = nowMs;
}
