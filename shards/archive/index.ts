/** Tiered storage. The manifest machine runs on every partition, with or without a store, since logs may hold its commands. */
import { DiskCache } from '../../storage/objects/disk-cache.js';
import type { ObjectStore } from '../../storage/objects/object-store.js';
import { AwaitBucket } from '../messages/archive.js';
import type { ArchiveStatistics } from '../messages/statistics.js';
import { GroupKind } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import type { Bucket } from './bucket.js';
import { backUpCluster, scrubPartitions } from './chores.js';
import { Downloads } from './downloads.js';
import { Faults } from './faults.js';
import { Opening } from './opening.js';
import { Ownership } from './owner.js';
import { PartitionArchive } from './partition-archive.js';
import { Uploads } from './uploads.js';

const CACHE_DIRECTORY = 'remote-cache';
const TICK_MS = 1000;

/** The cache's index is only in memory, so each run has its own directories and removes those of earlier ones. */
function openDiskCache(shard: Shard, faults: Faults): DiskCache {
  const { disk, generation, index, count, settings } = shard;
  const onError = (error: unknown): void =>
    faults.say('cache', `The cache of tiered data failed, and is passed over: ${error}`);
  const removeOlder = async (): Promise<void> => {
    for (const name of await disk.list(CACHE_DIRECTORY)) {
      if (!name.startsWith(`${generation}-`)) await disk.remove(`${CACHE_DIRECTORY}/${name}`);
    }
  };
  if (index === 0) shard.onStarted(() => void removeOlder().catch(onError));
  return new DiskCache({
    disk,
    directory: `${CACHE_DIRECTORY}/${generation}-${index}`,
    maxBytes: Math.floor(settings['remote.log.cache.bytes'] / count),
    hasRoom: () => !shard.store.isFull && !shard.isStopping,
    onError,
  });
}

function statisticsOf(bucket: Bucket, uploads: Uploads, cache: DiskCache): ArchiveStatistics {
  const nowMs = bucket.shard.clock.monotonic();
  const totals = { remoteBytes: 0, waitingBytes: 0, longestWaitMs: 0 };
  for (const [{ manifest, replica, isEnabled, waitingSinceMs }, { unpublishedBytes }] of uploads.active) {
    totals.waitingBytes += unpublishedBytes;
    totals.remoteBytes += manifest.endPosition - manifest.startPosition;
    if (!isEnabled || replica.log.kafkaCommitted <= manifest.endOffset) continue;
    totals.waitingBytes += replica.log.bytesFrom(manifest.endOffset);
    totals.longestWaitMs = Math.max(totals.longestWaitMs, nowMs - (waitingSinceMs ?? nowMs));
  }
  return {
    ...bucket.counts,
    ...bucket.downloads.counts,
    ...bucket.faults.counts,
    ...totals,
    diskCacheBytes: cache.bytes,
  };
}

function installWithStore(shard: Shard, store: ObjectStore, wantsRestore: boolean): void {
  const faults = new Faults(shard);
  const cache = openDiskCache(shard, faults);
  const bucket: Bucket = {
    shard,
    store,
    faults,
    ownership: new Ownership(store, shard.clock, () => shard.view.clusterId),
    downloads: new Downloads(store, cache, shard),
    counts: { uploads: 0, uploadedBytes: 0, removals: 0, lostRaces: 0 },
  };
  const uploads = new Uploads(bucket);
  shard.groups.define(GroupKind.data, (replica) => new PartitionArchive(shard, replica, bucket, uploads));
  shard.reporters.archive = () => statisticsOf(bucket, uploads, cache);
  shard.every(Math.min(TICK_MS, shard.settings['remote.log.manager.task.interval.ms']), () => {
    if (shard.store.isFull) cache.clear();
    uploads.tick();
  });
  scrubPartitions(bucket, uploads);
  shard.onStop(() => {
    store.close();
    return cache.settle();
  });
  if (shard.index !== 0) return;

  const opening = new Opening(bucket, wantsRestore);
  shard.onStarted(() => void opening.run());
  shard.handlers.onCall(AwaitBucket, async () => ({ problem: await opening.verdict }));
  backUpCluster(bucket, opening);
}

function installWithoutStore(shard: Shard): void {
  let hasWarned = false;
  const onActive = ({ isEnabled, replica }: PartitionArchive): void => {
    if (!isEnabled || hasWarned) return;
    hasWarned = true;
    shard.logger.error(
      `The topic ${replica.log.identity.topic} is tiered, but this node can neither upload nor read the bucket. Restart it with --tiered-storage.`,
    );
  };
  shard.groups.define(
    GroupKind.data,
    (replica) => new PartitionArchive(shard, replica, null, { onActive, onFilled() {} }),
  );
}

export function installArchive(shard: Shard): void {
  if (shard.tiering === undefined) installWithoutStore(shard);
  else installWithStore(shard, shard.tiering.store, shard.tiering.restore);
}
