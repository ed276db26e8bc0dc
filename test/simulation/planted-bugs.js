/** Faults put into the built code from outside, to show that the simulator would find them. `plant` returns an undo. */
import { Machine } from '#shards/machines/machine.js';
import { Replica } from '#shards/replica/replica.js';

function replace({ prototype }, name, change) {
  const original = Object.getOwnPropertyDescriptor(prototype, name);
  Object.defineProperty(prototype, name, { ...original, ...change(original.value) });
  return () => Object.defineProperty(prototype, name, original);
}

/** Runs `action` with the object and the arguments, before each call of a method. */
function before(type, name, action) {
  return replace(type, name, (original) => ({
    value(...parameters) {
      action(this, ...parameters);
      return original.apply(this, parameters);
    },
  }));
}

/** The options for a `Scenario` under which a bug shows soonest. */
export function conditionsOf({ faults, workloads = ['records'] }) {
  return { faults, workloads };
}

/** `check` matches the ways in which a bug may show. */
export const PLANTED_BUGS = {
  'acknowledge-before-flush': {
    faults: ['ambushAll', 'slowDisk'],
    check: /no committed entry is lost|one value per offset|no acknowledged loss/,
    plant: () =>
      before(Replica, 'start', ({ log }) => Object.defineProperty(log, 'durable', { get: () => log.end, set() {} })),
  },

  'forget-vote': {
    faults: ['ambushVoter', 'powerLoss'],
    check: /election safety/,
    plant: () =>
      before(Replica, 'start', ({ log }) => {
        log.vote = null;
      }),
  },

  'commit-older-term-by-count': {
    faults: ['feud', 'congestion'],
    check: /no committed entry is lost/,
    plant: () =>
      before(Replica, 'start', ({ raft }) => Object.defineProperty(raft, 'termStartEnd', { get: () => 0, set() {} })),
  },

  'truncate-on-old-append': {
    faults: ['mangle'],
    check: /no committed entry is lost/,
    plant: () =>
      before(Replica, 'receive', ({ raft, log }, _, { kind, term, previousEnd }) => {
        if (kind !== 'append' || term !== raft.term || previousEnd < raft.commit || previousEnd >= log.end) return;
        log.truncate(previousEnd);
        raft.verified = Math.min(raft.verified, previousEnd);
      }),
  },

  'read-without-quorum': {
    faults: ['zombie'],
    workloads: ['offsets'],
    check: /no acknowledged loss|no lost commit/,
    plant: () =>
      replace(Replica, 'confirmLeadership', () => ({
        async value() {
          return this.isLeader;
        },
      })),
  },

  'snapshot-without-state': {
    faults: ['restart'],
    check: /identical state machines|only expected errors|no duplicates|no lost commit/,
    plant: () =>
      before(Machine, 'restore', ({ definition }, saved) => {
        if (definition.applyBatch) saved.splice(saved.findIndex(({ id }) => id === definition.id) >>> 0, 1);
      }),
  },

  'ignore-fence': {
    faults: [],
    workloads: ['key-value'],
    check: /a decision is bound to its state/,
    plant: () =>
      replace(Machine, 'submit', (original) => ({
        value(token, commands, _, settle) {
          original.call(this, token, commands, false, settle);
        },
      })),
  },
};
