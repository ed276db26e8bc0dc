// A Raft group whose messages, flushes and time move only when a test says so.
import { codec } from '#ipc/codec/compile.js';
import { applyMembership, onDurable, onLink, receive, tick } from '#shards/raft/core.js';
import { startPreVote } from '#shards/raft/election.js';
import { raftMessage } from '#shards/raft/messages.js';
import { advanceCommit } from '#shards/raft/quorum.js';
import { onEntriesRead, replicate } from '#shards/raft/replication.js';
import { MEMBERSHIP_ENTRY, Raft } from '#shards/raft/state.js';
import { entryTerm, entryType, HIDDEN_HEADER_BYTES, hiddenEntry } from '#storage/log/entry.js';

const wire = codec(raftMessage);
const VALUE_ENTRY = 60;

export const member = (node, incarnation = 0) => ({ node, incarnation });

class MemoryLog {
  term = 0;
  vote = null;
  entries = [];
  kafkaEnd = 0;
  durable = 0;
  committed = 0;
  truncations = 0;
  waiting = [];

  get end() {
    return this.entries.length;
  }

  get lastTerm() {
    return this.entries.at(-1)?.term ?? 0;
  }

  saveVote(term, vote) {
    Object.assign(this, { term, vote });
  }

  termAt(offset) {
    return this.entries[offset]?.term ?? -1;
  }

  termEnd(term) {
    return this.entries.findLastIndex((entry) => entry.term <= term) + 1;
  }

  appendHidden(type, payload, term) {
    return this.appendReplicated(hiddenEntry(type, payload, term, { raft: this.end, kafka: 0 }));
  }

  appendReplicated(source) {
    const bytes = Buffer.from(source);
    const [type, term, payload] = [entryType(bytes, 0), entryTerm(bytes, 0), bytes.subarray(HIDDEN_HEADER_BYTES)];
    this.entries.push({ offset: this.end, end: this.end + 1, type, term, bytes, payload });
    return this.entries.at(-1);
  }

  truncate(offset) {
    if (offset < this.committed) throw new Error('a committed entry was truncated');
    this.entries.length = offset;
    this.durable = Math.min(this.durable, offset);
    this.truncations++;
  }

  afterFlush(callback) {
    this.waiting.push(callback);
  }

  commit(offset) {
    while (this.committed < offset) this.apply(this.entries[this.committed++]);
  }

  pendingFrom(offset) {
    return this.entries.slice(offset, offset + 1);
  }
}

export class Group {
  nowMs = 0;
  nodes = [];
  /** Messages on their way: { from, to, message }. */
  mail = [];
  reads = [];
  cut = new Set();
  slowDisks = new Set();

  /** Nodes beyond the first `voterCount` start empty, as incarnation 1. */
  constructor(voterCount, nodeCount = voterCount) {
    const voters = Array.from({ length: voterCount }, (_, node) => member(node));
    for (let node = 0; node < nodeCount; node++) {
      const self = member(node, node < voterCount ? 0 : 1);
      const raft = new Raft(self, new MemoryLog(), this.effectsOf(self), 0);
      raft.log.apply = (entry) => entry.type === MEMBERSHIP_ENTRY && applyMembership(raft, entry);
      if (node < voterCount) raft.appliedMembership = { voters, learners: [], revision: 0, fulfilled: 0 };
      this.nodes.push(raft);
    }
  }

  effectsOf(self) {
    return {
      nowMs: () => this.nowMs,
      random: () => self.node / 10,
      isReachable: ({ node }) => this.linked(self.node, node),
      hasRoom: () => true,
      canStore: () => true,
      isFull: () => false,
      send: (to, message) => this.mail.push({ from: self, to: to.node, message: wire.decode(wire.encode(message)) }),
      readEntries: (follower) => this.reads.push([this.nodes[self.node], follower]),
      sendSnapshot() {},
      wake() {},
      changed() {},
      confirmed() {},
    };
  }

  linked(a, b) {
    return !this.cut.has(a) && !this.cut.has(b);
  }

  /** With `noticed`, the links close or open; without, messages just vanish or flow again. */
  isolate(node, isolated = true, noticed = true) {
    if (isolated) this.cut.add(node);
    else this.cut.delete(node);
    if (!noticed) return;
    for (const other of this.nodes) {
      if (other.self.node === node || this.cut.has(other.self.node)) continue;
      onLink(other, node, !isolated);
      onLink(this.nodes[node], other.self.node, !isolated);
    }
  }

  flush(node) {
    const raft = this.nodes[node];
    const { log } = raft;
    const busy = log.durable < log.end || log.waiting.length > 0;
    log.durable = log.end;
    for (const callback of log.waiting.splice(0)) callback();
    if (busy) onDurable(raft);
    return busy;
  }

  deliver({ from, to, message }) {
    if (this.linked(from.node, to)) receive(this.nodes[to], from, message);
  }

  /** Runs until nothing is left to do without time passing. Messages that `keep` refuses are lost. */
  settle(keep = () => true) {
    for (let busy = true; busy;) {
      busy = this.mail.length + this.reads.length > 0;
      for (const letter of this.mail.splice(0)) if (keep(letter)) this.deliver(letter);
      for (const [raft, follower] of this.reads.splice(0)) {
        const { bytes, end } = raft.log.entries[follower.next] ?? {};
        onEntriesRead(raft, follower, bytes ? follower.next : -1, { bytes, end });
      }
      for (const { self } of this.nodes) if (!this.slowDisks.has(self.node)) busy = this.flush(self.node) || busy;
    }
  }

  /** Returns whether any replica still wants ticks. */
  pass(ms, keep) {
    let awake = false;
    for (const untilMs = this.nowMs + ms; this.nowMs < untilMs; this.settle(keep)) {
      this.nowMs += 25;
      awake = this.nodes.map((raft) => tick(raft, this.nowMs)).includes(true);
    }
    return awake;
  }

  elect(node, keep) {
    startPreVote(this.nodes[node]);
    this.settle(keep);
    return this.nodes[node];
  }

  write(node, value) {
    const raft = this.nodes[node];
    raft.log.appendHidden(VALUE_ENTRY, Buffer.from(value), raft.term);
    replicate(raft);
    advanceCommit(raft);
  }

  get leaders() {
    return this.nodes.filter(({ role }) => role === 'leader').map(({ self }) => self.node);
  }

  committed(node) {
    const { entries, committed } = this.nodes[node].log;
    return entries
      .slice(0, committed)
      .filter(({ type }) => type === VALUE_ENTRY)
      .map(({ payload }) => String(payload));
  }
}
