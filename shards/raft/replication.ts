/** The leader's side of replication: what to send to whom, and what their answers mean. */
import { EMPTY } from '../../ipc/codec/bytes.js';
import { earlier, later, type RaftOffset } from '../../storage/offsets.js';
import { termBefore } from './follower.js';
import type { Message } from './messages.js';
import type { Progress } from './progress.js';
import { advanceCommit, advanceRound, lacksRoom, setInSync, trackLag } from './quorum.js';
import type { Raft } from './state.js';

export const MAX_APPEND_BYTES = 1 << 20;
const MAX_IN_FLIGHT = 64;
const MAX_IN_FLIGHT_CATCHING_UP = 4;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 1600;

/** Sends each follower what it lacks. With `announceCommit`, a new commit offset is worth a message of its own. */
export function replicate(raft: Raft, announceCommit = false): void {
  for (const follower of raft.followers) replicateTo(raft, follower, announceCommit);
}

export function onAppended(raft: Raft, follower: Progress, reply: Message<'appended'>): void {
  if (reply.match > raft.log.end) return;
  follower.isFull = reply.isFull;
  follower.knownCommit = later(follower.knownCommit, reply.commit);
  follower.match = later(follower.match, reply.match);
  const { inFlight } = follower;
  while (inFlight.length > 0 && (inFlight[0] as RaftOffset) <= follower.match) inFlight.shift();
  if (follower.mode === 'probing' && follower.match >= follower.next) follower.mode = 'streaming';
  follower.next = later(follower.next, follower.match);
  follower.retries = 0;
  expectAnswer(raft, follower);
  trackLag(raft, follower);
  advanceRound(raft, follower, reply.round);
  advanceCommit(raft);
  // Applying what has just committed may have ended this leadership.
  if (raft.role === 'leader') replicateTo(raft, follower, false);
}

export function onMismatch(raft: Raft, follower: Progress, reply: Message<'mismatch'>): void {
  advanceRound(raft, follower, reply.round);
  const isCurrent = follower.mode === 'probing' ? reply.previousEnd === follower.next : follower.mode === 'streaming';
  if (!isCurrent || reply.previousEnd <= follower.match) return;
  const agreedEnd = earlier(earlier(reply.hintEnd, reply.previousEnd), raft.log.termEnd(reply.hintTerm));
  follower.probeFrom(later(follower.match, agreedEnd));
  if (follower.next < raft.commit) setInSync(raft, follower, false);
  probe(raft, follower);
}

export function onDeclined(raft: Raft, follower: Progress, reply: Message<'declined'>): void {
  follower.isFull = reply.isFull;
  advanceRound(raft, follower, reply.round);
  // A follower can know of a commit that its new leader does not, and accepts no snapshot that ends before it.
  raft.commitTo(earlier(reply.commit, raft.log.end));
  if (follower.mode === 'installing') return;
  if (reply.damaged) startSnapshot(raft, follower);
  else if (follower.mode === 'streaming') follower.probeFrom(follower.next);
}

/** `read` is null if the log no longer holds every entry from `from` on. */
export function onEntriesRead(
  raft: Raft,
  follower: Progress,
  from: RaftOffset,
  read: { bytes: Buffer; end: RaftOffset } | null,
): void {
  follower.reading = false;
  if (!raft.followers.includes(follower)) return;
  if (follower.mode === 'streaming' && follower.next === from) {
    if (read === null || termBefore(raft, from) < 0) startSnapshot(raft, follower);
    else sendEntries(raft, follower, read.bytes, read.end);
  }
  replicateTo(raft, follower, false);
}

/** `installed` is where the snapshot ends, or null if it did not arrive. */
export function onSnapshotSent(raft: Raft, follower: Progress, installed: RaftOffset | null): void {
  if (!raft.followers.includes(follower)) return;
  follower.probeFrom(installed ?? raft.log.end);
  if (installed === null) expectAnswer(raft, follower);
  else probe(raft, follower);
}

export function onReachable(raft: Raft, follower: Progress, reachable: boolean): void {
  follower.reachable = reachable;
  follower.isRetiring = false;
  follower.retries = 0;
  if (!reachable) setInSync(raft, follower, false);
  if (follower.mode === 'installing') return;
  follower.probeFrom(raft.log.end);
  if (reachable) probe(raft, follower);
}

/** Asks again if an answer is overdue. Returns whether this follower still needs ticks. */
export function tickFollower(raft: Raft, follower: Progress, nowMs: number): boolean {
  if (!follower.reachable) return false;
  trackLag(raft, follower);
  const { mode, match, knownCommit, round } = follower;
  if (mode === 'streaming' && match >= raft.log.end && knownCommit >= raft.commit && round >= raft.round) {
    follower.retryAtMs = Infinity;
    return false;
  }
  replicateTo(raft, follower, true);
  if (nowMs >= follower.retryAtMs) {
    follower.retries++;
    probe(raft, follower);
  }
  return true;
}

/** An empty append. It finds where the logs agree, and it reveals whether anything sent before it was lost. */
export function probe(raft: Raft, follower: Progress): void {
  const lacksHistory = termBefore(raft, follower.next) < 0;
  if (lacksHistory && follower.mode !== 'installing') startSnapshot(raft, follower);
  else send(raft, follower, EMPTY);
  expectAnswer(raft, follower);
}

function replicateTo(raft: Raft, follower: Progress, announceCommit: boolean): void {
  const { log, effects } = raft;
  if (!follower.reachable) return;
  while (follower.mode === 'streaming' && follower.next < log.end && !follower.reading) {
    const catchingUp = follower.next < log.committed;
    if (follower.inFlight.length >= (catchingUp ? MAX_IN_FLIGHT_CATCHING_UP : MAX_IN_FLIGHT)) break;
    if (!effects.hasRoom(follower.member)) break;
    if (catchingUp) {
      follower.reading = true;
      effects.readEntries(follower);
    } else {
      const entries = log.pendingFrom(follower.next, MAX_APPEND_BYTES);
      const pieces = entries.map((entry) => entry.bytes);
      sendEntries(raft, follower, pieces, entries[entries.length - 1]?.end as RaftOffset);
    }
  }
  const owesCommit = announceCommit && follower.mode === 'streaming' && follower.sentCommit < raft.commit;
  if (owesCommit || follower.sentRound < raft.round) send(raft, follower, EMPTY);
  if (follower.retryAtMs === Infinity) expectAnswer(raft, follower);
}

function sendEntries(raft: Raft, follower: Progress, entries: Buffer | Buffer[], end: RaftOffset): void {
  send(raft, follower, entries);
  follower.next = end;
  follower.inFlight.push(end);
}

function send(raft: Raft, follower: Progress, entries: Buffer | Buffer[]): void {
  const { term, commit, round } = raft;
  const previousEnd = follower.next;
  const previousTerm = termBefore(raft, previousEnd);
  follower.sentCommit = commit;
  follower.sentRound = round;
  // Only the uncommitted tail is sure to be small.
  const fromReserve = follower.isFull && previousEnd >= commit && lacksRoom(raft);
  raft.effects.send(follower.member, {
    kind: 'append',
    term,
    previousEnd,
    previousTerm,
    commit,
    round,
    fromReserve,
    entries,
  });
}

function expectAnswer(raft: Raft, follower: Progress): void {
  const delayMs = Math.min(FIRST_RETRY_MS * 2 ** Math.min(follower.retries, 8), LAST_RETRY_MS);
  follower.retryAtMs = raft.effects.nowMs() + delayMs;
  raft.effects.wake();
}

function startSnapshot(raft: Raft, follower: Progress): void {
  follower.mode = 'installing';
  follower.inFlight.length = 0;
  setInSync(raft, follower, false);
  raft.effects.sendSnapshot(follower);
}
