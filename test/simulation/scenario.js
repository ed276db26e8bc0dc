/** One seeded run: a cluster, some workloads and some faults, then calm and the final checks. */
import crypto from 'node:crypto';
import { readdirSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { sleep } from '#ipc/clock.js';
import { CONTROLLER_GROUP } from '#ipc/placement.js';
import { seededRandom } from '../support/random.js';
import { SimulatedClient } from './client.js';
import { SimulatedCluster } from './cluster.js';
import { DESTRUCTIVE, FAULTS, installCongestion, shuffled } from './faults.js';
import { demand } from './invariants.js';

const FAULTY_MS = [2000, 2000, 4000, 8000];
const MOST_WORKLOADS = 2;
const RECOVERY_LIMIT_MS = 90_000;

/**
 * Each file in workloads/ exports `run(scenario)`, and the `chance` that a seed considers it. It may export
 * `prepare(random)` too, which returns `{ settings, areas, environment }` for the cluster, and `state` for `run`.
 */
export const WORKLOADS = {};
for (const file of readdirSync(new URL('./workloads', import.meta.url)).sort()) {
  WORKLOADS[file.replace(/\.js$/, '')] = await import(`./workloads/${file}`);
}

/** Kafka handlers draw topic ids from the system, which a replay must draw again. Returns an undo. */
function seedCrypto(random) {
  const { randomBytes } = crypto;
  const use = (replacement) => {
    crypto.randomBytes = replacement;
    syncBuiltinESMExports();
  };
  use((length) => Buffer.from(Array.from({ length }, () => random.below(256))));
  return () => use(randomBytes);
}

function chooseWorkloads(random) {
  const chosen = Object.keys(WORKLOADS).filter((name) => random.chance(WORKLOADS[name].chance));
  return shuffled(chosen, random).slice(0, 1 + random.below(MOST_WORKLOADS));
}

export class Scenario {
  /** True while faults are being injected. */
  isFaulty = true;

  /** `workloads` and `faults` are lists of names, in place of those that the seed would choose. */
  constructor(seed, { workloads, faults, onTrace } = {}) {
    const random = seededRandom(~seed);
    const shards = Array.from({ length: random.pick([3, 3, 3, 3, 5]) }, () => random.pick([1, 1, 1, 2, 2, 3]));
    // A few kinds at a time reach states that all kinds together would keep breaking up.
    const share = random.pick([0.2, 0.4, 1]);
    const chosen = Object.keys(FAULTS).filter(() => random.chance(share));
    this.faults = faults ?? (chosen.length > 0 ? chosen : ['powerLoss']);
    this.faultGapMs = random.pick([200, 500, 1500]);
    this.faultyMs = random.pick(FAULTY_MS);
    this.workloads = workloads ?? chooseWorkloads(random);
    const prepared = this.workloads.map((name) => WORKLOADS[name].prepare?.(random.fork()) ?? {});
    this.prepared = prepared;
    this.cluster = new SimulatedCluster({
      seed,
      shards,
      onTrace,
      settings: Object.assign({}, ...prepared.map(({ settings }) => settings)),
      areas: [(shard) => installCongestion(this.cluster, shard), ...prepared.flatMap(({ areas = [] }) => areas)],
      environment: (...place) => Object.assign({}, ...prepared.map(({ environment }) => environment?.(...place))),
    });
    this.cluster.needsThreeCopies = this.faults.some((name) => DESTRUCTIVE.includes(name));
  }

  /** A client that loses some of its responses, if there are faults at all. */
  newClient() {
    return Object.assign(new SimulatedClient(this.cluster), { lossChance: this.faults.length > 0 ? 0.02 : 0 });
  }

  /** Fails the run if `task`, which nobody awaits, rejects. */
  spawn(task) {
    task.catch((error) => this.fail(error));
  }

  fail(error) {
    this.cluster.clock.ahead([
      () => {
        throw error;
      },
    ]);
  }

  /** Rejects with a `Violation`, or with whatever the code under test threw. */
  async run() {
    const restore = seedCrypto(this.cluster.random.fork());
    await this.#run().finally(restore);
  }

  async #run() {
    const { cluster } = this;
    cluster.trace(`workloads: ${this.workloads.join(', ')}; faults: ${this.faults.join(', ')}`);
    for (const node of cluster.nodes) node.start();
    /** Resolves once every fault has been undone. */
    this.calm = this.#injectFaults();
    const unfinished = new Set(['faults', ...this.workloads]);
    const follow = (name, promise) => this.spawn(promise.then(() => unfinished.delete(name)));
    follow('faults', this.calm);
    for (const [index, name] of this.workloads.entries())
      follow(name, WORKLOADS[name].run(this, this.prepared[index].state));
    const isLate = () => cluster.clock.monotonic() > this.faultyMs + RECOVERY_LIMIT_MS;
    await cluster.until(() => unfinished.size === 0 || isLate(), Infinity);
    demand(unfinished.size === 0, 'progress', () => `${[...unfinished]} never ended; ${cluster.unrest()}`);

    await cluster.settle(RECOVERY_LIMIT_MS);
    for (const group of [CONTROLLER_GROUP, ...cluster.view.partitions.keys()]) {
      for (const replica of cluster.replicasOf(group)) cluster.invariants.checkState(replica);
    }
    // A repair from a peer would otherwise hide a replica that spoils its own files.
    const repair = cluster.nodes.flatMap(({ logs }) => logs).find(({ message }) => /; repairing it/.test(message));
    demand(cluster.hasLostCopy || !repair, 'no damage without a cause', () => repair.message);
  }

  async #injectFaults() {
    const { cluster } = this;
    const { clock, random } = cluster;
    const active = [];
    // Most runs let the cluster be founded in peace, so that they have time to get further.
    if (random.chance(0.85)) await cluster.client.retry(() => cluster.nodes.every((node) => node.isReady));
    for (const endMs = clock.monotonic() + this.faultyMs; clock.monotonic() < endMs;) {
      if (this.faults.length > 0) active.push(FAULTS[random.pick(this.faults)](cluster));
      await sleep(clock, random.between(0, this.faultGapMs));
    }
    this.isFaulty = false;
    await Promise.all(active);
    cluster.trace('all faults have ended');
  }
}
