/** Keeps logs bounded: retention, DeleteRecords, compaction, and trimming the logs of state machines. */
import { nextTurn } from '../../ipc/clock.js';
import type { Replica } from '../replica/replica.js';
import { GroupKind } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import { compactDue } from './cleaner.js';
import { followLogStart } from './log-start.js';
import { answerRequests } from './requests.js';
import { applyRetention, trimCommands } from './retention.js';

const EVICTION_INTERVAL_MS = 1000;
/** Replicas that are looked at in one turn of the loop. */
const SLICE_REPLICAS = 128;
/** The size of a command log's segments, in units of `sizes.transferBytes`. */
const COMMAND_SEGMENT_TRANSFERS = 4;

export function installLifecycle(shard: Shard): void {
  const partitions = new Set<Replica>();
  const commandLogs = new Set<Replica>();
  /** Partitions whose start has risen since they were last looked at. */
  const raised = new Set<Replica>();

  shard.groups.define(GroupKind.data, (replica) => {
    partitions.add(replica);
    return {
      ...followLogStart(replica, () => raised.add(replica)),
      onLeadership(leads) {
        if (leads && replica.log.localStart > replica.log.kafkaStart) raised.add(replica);
      },
      onClosed: () => partitions.delete(replica),
    };
  });
  for (const kind of [GroupKind.controller, GroupKind.consumerGroups, GroupKind.transactions]) {
    shard.groups.define(kind, (replica) => {
      const segmentBytes = COMMAND_SEGMENT_TRANSFERS * shard.sizes.transferBytes;
      const configure = (): void => replica.log.configure({ segmentBytes, segmentMs: Infinity });
      configure();
      commandLogs.add(replica);
      return { onAssigned: configure, onClosed: () => commandLogs.delete(replica) };
    });
  }

  /** The store does not close until a chore has ended, and stops the node if it fails. */
  const repeat = (intervalMs: number, chore: () => Promise<void>): void => {
    shard.every(intervalMs, () => shard.store.context.background.run(chore()));
  };
  const forEach = async (replicas: Iterable<Replica>, action: (replica: Replica) => Promise<void>): Promise<void> => {
    const all = [...replicas];
    for (let first = 0; first < all.length && !shard.isStopping; first += SLICE_REPLICAS) {
      const slice = all.slice(first, first + SLICE_REPLICAS).filter(({ isRunning }) => isRunning);
      await Promise.all(slice.map(action));
      if (all.length > SLICE_REPLICAS) await nextTurn(shard.clock);
    }
  };
  const retain = (replica: Replica): Promise<void> => applyRetention(shard, replica);

  repeat(shard.settings['log.retention.check.interval.ms'], () => forEach(partitions, retain));
  repeat(EVICTION_INTERVAL_MS, async () => {
    const due = [...(shard.store.isFull ? partitions : raised)];
    raised.clear();
    await forEach(due, retain);
    await forEach(commandLogs, trimCommands);
  });
  if (shard.settings['log.cleaner.enable']) {
    repeat(Math.max(1, shard.settings['log.cleaner.backoff.ms']), () => compactDue(shard, partitions));
  }
  answerRequests(shard);
}
