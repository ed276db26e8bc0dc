/** The follower's side of replication. */
import assert from 'node:assert';
import { DecodeError } from '../../ipc/codec/reader.js';
import { type Entry, entrySize, entrySpan, entryTerm, follows, isIntact } from '../../storage/log/entry.js';
import { advance, earlier, later, type RaftOffset } from '../../storage/offsets.js';
import { type Member, membershipCodec } from './membership.js';
import type { Message } from './messages.js';
import { follow } from './roles.js';
import { MEMBERSHIP_ENTRY, type Raft } from './state.js';

export function onAppend(raft: Raft, from: Member, append: Message<'append'>): void {
  const { log, effects, term } = raft;
  const { previousEnd, previousTerm, entries } = append;
  assert(raft.role !== 'leader', 'two leaders in one term');
  follow(raft, from);
  const isNewRound = append.round > raft.heardRound;
  if (isNewRound) raft.heardRound = append.round;
  const round = raft.heardRound;

  if (raft.damaged || !effects.canStore(entries, append.fromReserve)) {
    decline(raft, from, round);
    return;
  }
  // What is committed here is in every later leader's log, even if its term has been trimmed away.
  if (previousEnd > raft.commit && (previousEnd > log.end || termBefore(raft, previousEnd) !== previousTerm)) {
    const hintEnd = later(raft.commit, earlier(previousEnd, log.termEnd(previousTerm)));
    effects.send(from, { kind: 'mismatch', term, previousEnd, hintEnd, hintTerm: termBefore(raft, hintEnd), round });
    return;
  }

  const end = store(raft, previousEnd, entries);
  raft.verified = later(raft.verified, later(end, raft.commit));
  raft.commitTo(earlier(append.commit, raft.verified));
  // Otherwise the answer rides on the flush.
  if (isNewRound || entries.length === 0 || raft.verified <= log.durable) acknowledge(raft, from);
}

export function decline({ term, damaged, commit, effects }: Raft, to: Member, round: number): void {
  effects.send(to, { kind: 'declined', term, damaged, commit, round, isFull: effects.isFull() });
}

export function onFollowerDurable(raft: Raft): void {
  if (raft.leader !== null && earlier(raft.verified, raft.log.durable) > raft.acknowledged) {
    acknowledge(raft, raft.leader);
  }
}

export function termBefore(raft: Raft, end: RaftOffset): number {
  return end === 0 ? 0 : raft.log.termAt(advance(end, -1));
}

export function noteMembership(raft: Raft, entry: Entry): void {
  if (entry.type !== MEMBERSHIP_ENTRY) return;
  raft.pendingMemberships.push({ end: entry.end, membership: membershipCodec.decode(entry.payload) });
}

function acknowledge(raft: Raft, leader: Member): void {
  const match = earlier(raft.verified, raft.log.durable);
  raft.acknowledged = match;
  const { term, commit, heardRound: round, effects } = raft;
  effects.send(leader, { kind: 'appended', term, match, commit, round, isFull: effects.isFull() });
}

/** Returns where the entries end. Only a conflict of terms truncates, so an old append that arrives late is harmless. */
function store(raft: Raft, start: RaftOffset, entries: Buffer): RaftOffset {
  const { log } = raft;
  let offset = start;
  for (let at = 0; at < entries.length;) {
    if (!isIntact(entries, at, entries.length)) throw new DecodeError('a replicated entry is damaged');
    const size = entrySize(entries, at);
    // An entry's checksum leaves out its term and its offset.
    const term = entryTerm(entries, at);
    if (term > raft.term || term < termBefore(raft, offset)) throw new DecodeError(`an entry has the term ${term}`);
    if (offset >= raft.commit && offset < log.end && log.termAt(offset) !== term) {
      log.truncate(offset);
      raft.pendingMemberships = raft.pendingMemberships.filter(({ end }) => end <= log.end);
    }
    if (offset === log.end) {
      if (!follows({ raft: offset, kafka: log.kafkaEnd }, entries, at, false))
        throw new DecodeError('an entry is out of place');
      noteMembership(raft, log.appendReplicated(entries.subarray(at, at + size)));
    }
    offset = advance(offset, entrySpan(entries, at));
    at += size;
  }
  return offset;
}
