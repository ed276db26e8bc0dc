/** Moves a group's membership toward what the controller wants, one safe step at a time. */
import { noteMembership } from './follower.js';
import {
  everyone,
  includes,
  isMajority,
  isSame,
  isSameSet,
  type Member,
  membershipCodec,
  type Roster,
  without,
} from './membership.js';
import { advanceCommit, confirmRounds, isInSync } from './quorum.js';
import { replicate } from './replication.js';
import { trackMembers } from './roles.js';
import { MEMBERSHIP_ENTRY, type Raft } from './state.js';
import { startTransfer } from './transfer.js';

/** Takes the next step, if one is safe now. The caller tries again whenever the replica reports a change. */
export function steer(raft: Raft, wanted: Roster, revision: number): void {
  // Two changes in flight, or one from a leader that has committed nothing, could give two disjoint majorities.
  const settled = raft.pendingMemberships.length === 0 && raft.log.committed >= raft.termStartEnd;
  if (raft.role !== 'leader' || !settled || raft.transfer !== null) return;
  if (revision < raft.membership.revision || wanted.voters.length === 0) return;

  const isWanted = ({ voters, learners }: Roster): boolean =>
    isSameSet(voters, wanted.voters) && isSameSet(learners, wanted.learners);
  const current = raft.membership;
  // A revision that changes nothing is recorded too, so that no later leader acts on an older one.
  const next = isWanted(current) ? (current.fulfilled < revision ? current : null) : nextMembership(raft, wanted);
  if (next !== null) {
    const payload = membershipCodec.encode({
      ...next,
      revision,
      fulfilled: isWanted(next) ? revision : current.fulfilled,
    });
    noteMembership(raft, raft.log.appendHidden(MEMBERSHIP_ENTRY, payload, raft.term));
    trackMembers(raft);
    replicate(raft);
    confirmRounds(raft);
    advanceCommit(raft);
    return;
  }
  const { voters } = raft.membership;
  const isReplaced = !includes(wanted.voters, raft.self) && wanted.voters.every((voter) => includes(voters, voter));
  if (isReplaced || !includes(voters, raft.self)) startTransfer(raft, (member) => includes(wanted.voters, member));
}

function nextMembership(raft: Raft, wanted: Roster): Roster | null {
  const { voters, learners } = raft.membership;
  const allWanted = everyone(wanted);
  const canCommit = (group: readonly Member[]): boolean => isMajority(group, (voter) => isInSync(raft, voter));

  // Learners take no part in any majority, so any number may come and go at once.
  const wantedLearners = allWanted.filter((member) => !includes(voters, member));
  if (!isSameSet(wantedLearners, learners)) {
    return { voters, learners: wantedLearners };
  }

  const ready = learners.find((learner) => includes(wanted.voters, learner) && isInSync(raft, learner));
  if (ready !== undefined) return { voters: [...voters, ready], learners: without(learners, ready) };

  // A voter leaves once all its successors have arrived, or at once if a new incarnation needs its place on the node.
  const allArrived = wanted.voters.every((voter) => includes(voters, voter));
  const leaving = voters
    .filter((voter) => !includes(wanted.voters, voter) && !isSame(voter, raft.self))
    .filter((voter) => allArrived || allWanted.some((other) => other.node === voter.node && !isSame(other, voter)))
    .sort((a, b) => Number(isInSync(raft, a)) - Number(isInSync(raft, b)))
    .find((voter) => canCommit(without(voters, voter)));
  if (leaving === undefined) return null;
  return {
    voters: without(voters, leaving),
    learners: includes(allWanted, leaving) ? [...learners, leaving] : learners,
  };
}
