/** Watches every replica of a simulated cluster, and throws the moment that one of Raft's promises is broken. */
import { crc32c } from '@node-rs/crc32';
import { isMajority, isSame, isSameSet } from '#shards/raft/membership.js';
import { GroupKind } from '#shards/replica/service.js';
import { entryChecksum, entryKafkaOffset } from '#storage/log/entry.js';

/** Saving every state machine after every entry would take most of a run's time. */
const STATE_SAMPLING = 16;

export class Violation extends Error {
  constructor(check, detail) {
    super(`${check}: ${detail}`);
    this.check = check;
  }
}

export function demand(holds, check, detail) {
  if (!holds) throw new Violation(check, detail());
}

/** Remembers the first value under each key, and objects to any other. */
export function agree(map, key, value, check, subject) {
  const first = map.get(key);
  if (first === undefined) map.set(key, value);
  else demand(first === value, check, () => `${subject()} was ${first}, and is now ${value}`);
}

const nameOf = ({ node, incarnation }) => `${node}#${incarnation}`;
const contentOf = ({ bytes, term }) => `${entryChecksum(bytes, 0)}@${entryKafkaOffset(bytes, 0)} of term ${term}`;

function holds(log, { end, term }) {
  return log.committed >= end || (log.end >= end && log.termAt(end - 1) === term);
}

class GroupHistory {
  leaders = new Map();
  votes = new Map();
  /** By member: the last vote that it has sent. */
  promises = new Map();
  appended = new Map();
  applied = new Map();
  states = new Map();
  /** The last committed entry, and the term in which it was first seen to be so. */
  newest = { end: 0, term: 0, seenInTerm: 0 };
}

export class Invariants {
  #groups = new Map();

  constructor(cluster) {
    this.cluster = cluster;
  }

  /** An area for `startShard`. */
  install = (shard) => {
    for (const kind of Object.values(GroupKind)) shard.groups.define(kind, (replica) => this.#watch(replica));
  };

  /** Compares the state machines of `replica` with those of any other that has stood at its offset. */
  checkState(replica) {
    const { group, log, raft } = replica;
    // One that was added later knows of no members until it has replayed a change of them.
    if (raft.appliedMembership.voters.length === 0) return;
    const subject = () => `the state of group ${group} at ${log.committed}`;
    agree(this.#history(group).states, log.committed, crc32c(replica.save()), 'identical state machines', subject);
  }

  #history(group) {
    if (!this.#groups.has(group)) this.#groups.set(group, new GroupHistory());
    return this.#groups.get(group);
  }

  #watch(replica) {
    const history = this.#history(replica.group);
    for (const method of ['appendBatch', 'appendHidden', 'appendReplicated']) {
      after(replica.log, method, (entry) => this.#onAppended(replica, history, entry));
    }
    after(replica.raft.effects, 'send', (_, to, message) => {
      if (message.kind !== 'voted' || message.pre || !message.granted) return;
      this.#onVote(replica, history, message.term, to);
    });
    after(replica, 'start', () => this.#onStarted(replica, history));
    const onApplied = (entry) => this.#onApplied(replica, history, entry);
    return { onBatch: onApplied, onCommand: onApplied };
  }

  #onVote(replica, history, term, candidate) {
    const voter = `${nameOf(replica.raft.self)} in term ${term}`;
    const subject = () => `the vote of ${voter} of group ${replica.group}`;
    agree(history.votes, voter, nameOf(candidate), 'election safety', subject);
    history.promises.set(nameOf(replica.raft.self), { term, candidate });
    this.cluster.emit('vote', replica);
  }

  /** A forgotten vote elects two leaders only if a rival asks just then, so it is looked for at every start. */
  #onStarted({ group, raft, log }, history) {
    const { term = -1, candidate } = history.promises.get(nameOf(raft.self)) ?? {};
    const remembers = log.term > term || (log.term === term && log.vote !== null && isSame(log.vote, candidate));
    demand(
      remembers,
      'election safety',
      () => `${nameOf(raft.self)} forgot its vote in term ${term} of group ${group}`,
    );
  }

  #onAppended(replica, history, entry) {
    const { group, raft, log } = replica;
    if (!replica.isRunning) return;
    if (raft.role === 'leader' && history.leaders.get(raft.term) !== nameOf(raft.self))
      this.#onElected(replica, history);
    const place = `offset ${entry.offset} in term ${entry.term}`;
    const previousTerm = entry.offset === 0 ? 0 : log.termAt(entry.offset - 1);
    if (previousTerm < 0) return;
    const content = `${contentOf(entry)} after term ${previousTerm}`;
    agree(history.appended, place, content, 'log matching', () => `${place} of group ${group}`);
  }

  #onElected(replica, history) {
    const { group, term, log, raft } = replica;
    const subject = () => `the leader of group ${group} in term ${term}`;
    agree(history.leaders, term, nameOf(raft.self), 'election safety', subject);
    this.#onVote(replica, history, term, raft.self);
    const { newest } = history;
    const isComplete = term <= newest.seenInTerm || holds(log, newest);
    demand(isComplete, 'no committed entry is lost', () => `${subject()} lacks the entry that ends at ${newest.end}`);
    this.cluster.trace(`node ${raft.self.node} leads group ${group} in term ${term}, from offset ${log.end}`);
    this.cluster.emit('elected', replica);
  }

  #onApplied(replica, history, entry) {
    const subject = () => `offset ${entry.offset} of group ${replica.group}`;
    agree(history.applied, entry.offset, contentOf(entry), 'one value per offset', subject);
    if (entry.end % STATE_SAMPLING === 0) this.checkState(replica);
    if (entry.end <= history.newest.end) return;
    history.newest = { end: entry.end, term: entry.term, seenInTerm: replica.term };
    this.#checkIrrevocable(replica, history.newest);
    this.cluster.emit('committed', replica);
  }

  /** No voter that lacks a committed entry may be able to win an election. This spares waiting for one to happen. */
  #checkIrrevocable({ group, raft }, entry) {
    const { voters } = raft.membership;
    const replicas = this.cluster.replicasOf(group);
    for (const { log, raft: rival } of replicas) {
      if (holds(log, entry) || !isSameSet(rival.membership.voters, voters) || !rival.mayCampaign) continue;
      const wouldVote = (voter) => {
        const other = replicas.find((each) => isSame(each.raft.self, voter))?.log;
        // Judged by what it has flushed, since it may lose power at any moment.
        const flushed = other && Math.max(other.durable, other.committed);
        return other !== undefined && ((flushed && other.termAt(flushed - 1)) - log.lastTerm || flushed - log.end) <= 0;
      };
      const detail = () =>
        `${nameOf(rival.self)} could lead group ${group} without the entry that ends at ${entry.end}`;
      demand(!isMajority(voters, wouldVote), 'no committed entry is lost', detail);
    }
  }
}

function after(object, method, observe) {
  const original = object[method];
  object[method] = (...parameters) => {
    const result = original.apply(object, parameters);
    observe(result, ...parameters);
    return result;
  };
}
