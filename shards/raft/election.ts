/** Elections. A pre-vote comes first, so that a replica that cannot win never disturbs a working leader. */
import { includes, isMajority, isSame, type Member } from './membership.js';
import type { Message } from './messages.js';
import { lacksRoom } from './quorum.js';
import { replicate } from './replication.js';
import { becomeLeader, enterTerm, loseLeader, postponeElection, scheduleElection } from './roles.js';
import type { Raft } from './state.js';

export function startPreVote(raft: Raft): void {
  // An empty tally means that our own vote is still on its way to a slow disk, which another term would not help.
  const flushing = raft.role === 'candidate' && raft.votes.length === 0;
  postponeElection(raft);
  raft.attempts++;
  if (!flushing) askForPreVotes(raft);
}

function askForPreVotes(raft: Raft): void {
  raft.preVotes = [];
  askVoters(raft, raft.term + 1, true);
  count(raft, raft.self, true);
}

const OFFER_INTERVAL_MS = 10_000;

/**
 * A leader that depends on a full follower cannot tell whether the voters that it has lost are down or only cut off
 * from it, so it grants its healthy followers a pre-vote unasked. Those who have a leader refuse theirs, so one wins
 * only with the lost voters, and otherwise nothing is disturbed. Returns whether the offer is to be repeated.
 */
export function offerLead(raft: Raft, nowMs: number): boolean {
  const { followers, effects } = raft;
  if (!lacksRoom(raft) || !followers.some(({ isVoter, reachable }) => isVoter && !reachable)) return false;
  const fit = followers.filter(({ isVoter, inSync, isFull }) => isVoter && inSync && !isFull);
  if (nowMs >= raft.offerAtMs) {
    raft.offerAtMs = nowMs + OFFER_INTERVAL_MS;
    for (const { member, match } of fit) {
      if (match >= raft.log.end) effects.send(member, { kind: 'voted', term: raft.term + 1, pre: true, granted: true });
    }
  }
  return fit.length > 0;
}

export function campaign(raft: Raft): void {
  const term = raft.term + 1;
  enterTerm(raft, term, raft.self);
  raft.role = 'candidate';
  raft.votes = [];
  // A candidate that forgot its term in a crash could win the same term twice.
  raft.log.afterFlush(() => {
    if (raft.term !== term || raft.role !== 'candidate') return;
    askVoters(raft, term, false);
    count(raft, raft.self, false);
  });
}

/** How long the other founders leave the first election to the preferred one. */
const FOUNDER_PATIENCE_MS = 1500;

/** The first election of a new group, which goes to its first voter if that one is alive. */
export function found(raft: Raft): void {
  const preferred = raft.membership.voters[0];
  if (preferred === undefined) return;
  if (isSame(preferred, raft.self)) {
    startPreVote(raft);
    return;
  }
  // Its request may have come before this replica existed.
  raft.effects.send(preferred, { kind: 'voted', term: raft.term + 1, pre: true, granted: true });
  scheduleElection(raft, FOUNDER_PATIENCE_MS * (1 + raft.effects.random()));
}

export function onVote(raft: Raft, from: Member, request: Message<'vote'>): void {
  const { log, effects } = raft;
  const upToDate = request.lastTerm > log.lastTerm || (request.lastTerm === log.lastTerm && request.end >= log.end);

  if (request.pre) {
    const isNews = request.term > raft.term;
    if (isNews && raft.leader !== null && isSame(raft.leader, from)) loseLeader(raft);
    const granted = isNews && upToDate && raft.leader === null;
    if (granted) postponeElection(raft);
    effects.send(from, { kind: 'voted', term: granted ? request.term : raft.term, pre: true, granted });
    return;
  }

  const { term } = raft;
  const granted = request.term === term && upToDate && (log.vote === null || isSame(log.vote, from));
  if (granted && log.vote === null) log.saveVote(term, from);
  // Writes finish in order, so a repeated request also waits for the vote to be durable.
  log.afterFlush(() => effects.send(from, { kind: 'voted', term, pre: false, granted }));
}

export function onVoted(raft: Raft, from: Member, { term, pre, granted }: Message<'voted'>): void {
  if (!granted || term !== raft.term + (pre ? 1 : 0)) return;
  const isOffer = pre && raft.leader !== null && isSame(raft.leader, from);
  if (isOffer && raft.mayCampaign && !raft.retiring && !raft.damaged) askForPreVotes(raft);
  count(raft, from, pre);
}

function askVoters(raft: Raft, term: number, pre: boolean): void {
  const { log, effects, self } = raft;
  for (const voter of raft.membership.voters) {
    if (!isSame(voter, self)) effects.send(voter, { kind: 'vote', term, pre, end: log.end, lastTerm: log.lastTerm });
  }
}

/** A candidate keeps counting late votes while it already asks for pre-votes in the next term. */
function count(raft: Raft, from: Member, pre: boolean): void {
  const tally = pre ? raft.preVotes : raft.role === 'candidate' ? raft.votes : null;
  if (tally === null || includes(tally, from)) return;
  tally.push(from);
  if (!isMajority(raft.membership.voters, (voter) => includes(tally, voter))) return;
  if (pre) {
    campaign(raft);
    return;
  }
  becomeLeader(raft);
  replicate(raft);
}
