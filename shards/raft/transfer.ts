/** Leadership transfer. Writes pause until all that was accepted is committed, so that no outcome is left unknown. */
import { isSame, type Member } from './membership.js';
import type { Progress } from './progress.js';
import type { Raft } from './state.js';

const TRANSFER_TIMEOUT_MS = 2000;

/** Hands over to the voter in sync that is furthest along among those that `accepts` allows. False if there is none. */
export function startTransfer(raft: Raft, accepts: (member: Member) => boolean): boolean {
  if (raft.role !== 'leader') return false;
  if (raft.transfer !== null) return accepts(raft.transfer.to);
  const fit = raft.followers.filter(
    ({ isVoter, inSync, isRetiring, member }) => isVoter && inSync && !isRetiring && accepts(member),
  );
  if (fit.length === 0) return false;
  const turn = raft.spread % fit.length;
  const rotated = [...fit.slice(turn), ...fit.slice(0, turn)];
  const best = rotated.reduce((a: Progress, b: Progress) => (b.match > a.match ? b : a));
  raft.transfer = { to: best.member, untilMs: raft.effects.nowMs() + TRANSFER_TIMEOUT_MS };
  raft.effects.wake();
  raft.effects.changed();
  continueTransfer(raft);
  return true;
}

export function continueTransfer(raft: Raft): void {
  const { transfer, log, effects } = raft;
  if (transfer === null) return;
  const successor = raft.followers.find(({ member }) => isSame(member, transfer.to));
  if (successor === undefined || !successor.reachable || successor.isRetiring || effects.nowMs() > transfer.untilMs) {
    raft.transfer = null;
    effects.changed();
  } else if (successor.match === log.end && raft.commit === log.end) {
    raft.successor = { member: successor.member, from: log.end };
    effects.send(successor.member, { kind: 'takeOver', term: raft.term });
  }
}

/** Whether a successor has yet to commit its first entry. It serves nothing until then, and may need this replica to. */
export function isSuccessorPending({ successor, role, commit, effects }: Raft): boolean {
  return successor !== null && role !== 'leader' && commit <= successor.from && effects.isReachable(successor.member);
}
