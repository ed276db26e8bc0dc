import type { ArchiveStatistics, ConsumerLag, LoopUse, ShardStatistics } from '../messages/statistics.js';
import type { Shard } from './shard.js';

/** The parts of a shard's statistics that its areas supply. */
export class Reporters {
  writtenRecords = 0;
  writtenBytes = 0;
  archive = (): ArchiveStatistics | null => null;
  consumerLag = async (): Promise<ConsumerLag[]> => [];
}

export async function gatherStatistics(shard: Shard, loop: LoopUse): Promise<ShardStatistics> {
  const { store, groups, reporters } = shard;
  const totals = { replicas: groups.replicas.size, leaders: 0, damagedReplicas: 0, logBytes: 0 };
  for (const { isLeader, log } of groups.replicas.values()) {
    if (isLeader) totals.leaders++;
    if (log.damage !== null) totals.damagedReplicas++;
    totals.logBytes += log.sizeBytes;
  }
  return {
    ...store.statistics(),
    ...totals,
    loop,
    writtenRecords: reporters.writtenRecords,
    writtenBytes: reporters.writtenBytes,
    electionsWon: groups.electionsWon,
    archive: reporters.archive(),
    disk: { ...(await shard.disk.space()), isFull: store.isFull },
  };
}
