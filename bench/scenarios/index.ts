import { OperatorError } from '../../ipc/errors.js';
import type { Scenario } from '../scenario.js';
import { acls } from './acls.js';
import { commandLine } from './command-line.js';
import { commits } from './commits.js';
import { disk } from './disk.js';
import { elections } from './elections.js';
import { endToEnd } from './end-to-end.js';
import { failoverAfterKill, failoverAfterPause } from './failover.js';
import { gateway } from './gateway.js';
import { groupJoin } from './group-join.js';
import { growthScenarios } from './growth.js';
import { endurance, housekeeping } from './housekeeping.js';
import { partitions, partitionsWithFewFiles } from './partitions.js';
import { produceScenarios, tlsScenarios } from './produce.js';
import { catchUp, drainUnderLoad, fanOut, largeReadBack, readBack, tail } from './reads.js';
import { realClientScenarios } from './real-clients.js';
import { startUp, storedStartUp } from './start-up.js';
import { tieredDiscard, tieredProduce, tieredRead } from './tiered.js';
import { transactions } from './transactions.js';

export const SCENARIOS: readonly Scenario[] = [
  ...produceScenarios,
  ...[readBack, largeReadBack, catchUp, tail, fanOut, drainUnderLoad, endToEnd],
  ...[transactions, commits, groupJoin, ...realClientScenarios, commandLine],
  ...[gateway, disk, ...tlsScenarios, acls, housekeeping, endurance],
  ...[startUp, storedStartUp, partitions, partitionsWithFewFiles, ...growthScenarios],
  ...[tieredRead, tieredProduce, tieredDiscard],
  ...[failoverAfterKill, failoverAfterPause, elections],
];

/** Small records come first, since their many requests warm a broker up soonest. */
export const SETS: Readonly<Record<string, readonly string[]>> = {
  core: ['start-up', 'small', 'bulk', 'wide', 'single', 'read-back'],
  reads: ['read-back-large', 'catch-up', 'tail', 'fan-out', 'backlog', 'end-to-end'],
  extremes: ['tiny-records', 'huge-records', 'one-partition', 'many-connections', 'many-partitions'],
  clients: [...realClientScenarios, commandLine].map(({ name }) => name),
  coordinators: ['transactions', 'commits', 'group-join'],
  security: ['tls-small', 'tls-bulk', 'acls'],
  storage: ['housekeeping', 'stored-start-up', 'partitions', 'partitions-few-files'],
  growth: growthScenarios.map(({ name }) => name),
  tiered: ['tiered-read', 'tiered-produce', 'tiered-discard'],
  replicated: ['small:3', 'bulk:3', 'wide:3', 'single:3', 'elections', 'failover-kill', 'failover-pause'],
};

/** Names of scenarios and sets. A scenario's name may end in `:N`, to run it with N replicas. */
export function selectScenarios(names: readonly string[]): Scenario[] {
  return names
    .flatMap((name) => (Object.hasOwn(SETS, name) ? (SETS[name] ?? []) : name))
    .map((name) => {
      const [, base, replicas] = /^(.*?)(?::([1-9]))?$/s.exec(name) ?? [];
      const scenario = SCENARIOS.find((candidate) => candidate.name === base);
      if (scenario === undefined) throw new OperatorError(`no scenario or set is named "${name}"; --help lists them`);
      if (replicas === undefined) return scenario;
      return { ...scenario, name, plan: { ...scenario.plan, nodes: Number(replicas) } };
    });
}
