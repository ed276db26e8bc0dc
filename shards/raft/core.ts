/** The inputs of the Raft core: messages, ticks, flushes and the state of links. */
import type { Entry } from '../../storage/log/entry.js';
import { later } from '../../storage/offsets.js';
import { campaign, offerLead, onVote, onVoted, startPreVote } from './election.js';
import { decline, noteMembership, onAppend, onFollowerDurable } from './follower.js';
import { isSame, type Member, membershipCodec } from './membership.js';
import type { Incoming } from './messages.js';
import { advanceCommit, awaitCatchUp, commitWithoutLaggards, lacksRoom, reachesMajority } from './quorum.js';
import { onAppended, onDeclined, onMismatch, onReachable, probe, tickFollower } from './replication.js';
import { enterTerm, follow, loseLeader, stepDown } from './roles.js';
import type { Raft } from './state.js';
import { continueTransfer, startTransfer } from './transfer.js';

/** A leader that cannot commit for this long resigns or is held up, which bounds its uncommitted entries. */
const STUCK_MS = 10_000;

export function receive(raft: Raft, from: Member, message: Incoming): void {
  const isProposedTerm =
    (message.kind === 'vote' && message.pre) || (message.kind === 'voted' && message.pre && message.granted);
  if (message.term > raft.term && !isProposedTerm) enterTerm(raft, message.term, null);

  if (message.kind === 'vote') {
    onVote(raft, from, message);
    // A member that campaigns has lost sight of its leader.
    const follower = raft.progressOf(from);
    if (follower?.reachable) probe(raft, follower);
  } else if (message.kind === 'voted') onVoted(raft, from, message);
  else if (message.term === raft.term) receiveInTerm(raft, from, message);
  else if (message.kind === 'append') decline(raft, from, 0);
}

function receiveInTerm(raft: Raft, from: Member, message: Incoming): void {
  if (message.kind === 'append') onAppend(raft, from, message);
  else if (message.kind === 'resigned') {
    if (raft.leader !== null && isSame(raft.leader, from)) loseLeader(raft);
  } else if (message.kind === 'takeOver') {
    if (raft.retiring) raft.effects.send(from, { kind: 'retiring', term: raft.term });
    else if (raft.role === 'follower' && raft.mayCampaign && !raft.damaged) campaign(raft);
  } else {
    const follower = raft.progressOf(from);
    if (follower === undefined) return;
    if (message.kind === 'appended') onAppended(raft, follower, message);
    else if (message.kind === 'mismatch') onMismatch(raft, follower, message);
    else if (message.kind === 'declined') onDeclined(raft, follower, message);
    else if (message.kind === 'retiring') follower.isRetiring = true;
    continueTransfer(raft);
  }
}

/** Whether `from`, which sends a snapshot in `term`, is this replica's leader. */
export function acceptLeader(raft: Raft, from: Member, term: number): boolean {
  if (term > raft.term) enterTerm(raft, term, null);
  if (term < raft.term || raft.role === 'leader') return false;
  follow(raft, from);
  return true;
}

/** Returns whether more ticks are needed. A settled group sleeps, and costs nothing until something happens to it. */
export function tick(raft: Raft, nowMs: number): boolean {
  if (raft.role === 'leader') return tickLeader(raft, nowMs);
  if (raft.leader !== null || raft.retiring || !raft.mayCampaign) return false;
  if (nowMs < raft.electionAtMs) return true;
  if (!reachesMajority(raft)) return false;
  startPreVote(raft);
  return true;
}

function tickLeader(raft: Raft, nowMs: number): boolean {
  if (raft.followers.length === 0) return false;
  advanceCommit(raft);
  if (raft.damaged) startTransfer(raft, () => true);
  continueTransfer(raft);
  let busy = raft.transfer !== null || raft.damaged;
  for (const follower of raft.followers) busy = tickFollower(raft, follower, nowMs) || busy;
  busy = offerLead(raft, nowMs) || busy;
  if (raft.commit >= raft.log.end) return busy;
  raft.stuckSinceMs = Math.min(raft.stuckSinceMs, nowMs);
  if (nowMs - raft.stuckSinceMs <= STUCK_MS || raft.membership.voters.length === 1) return true;
  const hadRoom = !lacksRoom(raft);
  if (commitWithoutLaggards(raft)) return true;
  // If it had room until now, a full follower has yet to be asked to use its reserve.
  if (awaitCatchUp(raft) || (hadRoom && lacksRoom(raft))) raft.stuckSinceMs = nowMs;
  else stepDown(raft);
  return true;
}

export function onDurable(raft: Raft): void {
  if (raft.role === 'leader') advanceCommit(raft);
  else onFollowerDurable(raft);
}

/** The link to `node`'s shard of this group has opened or closed. */
export function onLink(raft: Raft, node: number, isUp: boolean): void {
  if (raft.role === 'leader') {
    for (const follower of raft.followers) {
      if (follower.member.node === node) onReachable(raft, follower, isUp);
      // It may be needed now, and may have had room for a long time.
      else if (!isUp && follower.isFull && follower.reachable) probe(raft, follower);
    }
    if (!isUp && !reachesMajority(raft)) stepDown(raft);
  } else if (raft.leader !== null) {
    if (raft.leader.node === node && !isUp) loseLeader(raft);
  } else if (isUp && raft.membership.voters.some((voter) => voter.node === node)) loseLeader(raft);
}

export function applyMembership(raft: Raft, entry: Entry): void {
  raft.appliedMembership = membershipCodec.decode(entry.payload);
  raft.pendingMemberships = raft.pendingMemberships.filter(({ end }) => end > entry.end);
  raft.effects.changed();
}

/** Takes up what recovery or a snapshot has put in the log. */
export function resume(raft: Raft, pending: Iterable<Entry>): void {
  raft.commit = later(raft.commit, raft.log.committed);
  raft.pendingMemberships = [];
  for (const entry of pending) noteMembership(raft, entry);
}
