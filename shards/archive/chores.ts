/** The archive's slow, periodic work. */

import { CONTROLLER_GROUP } from '../../ipc/placement.js';
import type { Archiver } from './archiver.js';
import type { Bucket } from './bucket.js';
import { ClusterBackup } from './cluster-backup.js';
import { manifestFolder, padded } from './layout.js';
import type { Extent } from './manifest.js';
import type { Opening } from './opening.js';
import { sweep, verify } from './scrubber.js';
import { removeOlder } from './series.js';
import type { ObjectDamage } from './stored.js';
import type { Uploads } from './uploads.js';

const CATALOGUE_INTERVAL_MS = 250;
const OFFSETS_INTERVAL_MS = 5000;
const SCRUB_TICK_MS = 60_000;

/** On shard 0, while it leads the controller. */
export function backUpCluster(bucket: Bucket, opening: Opening): void {
  const { shard, faults } = bucket;
  const taskIntervalMs = shard.settings['remote.log.manager.task.interval.ms'];
  let backup: ClusterBackup | null = null;
  let edition = 0;
  shard.view.onChange(({ topics, groups }) => {
    if (topics.size + groups.size > 0) edition++;
  });

  const repeat = (intervalMs: number, chore: (backup: ClusterBackup) => Promise<void>): void => {
    let hasFailed = false;
    const nextInterval = (): number => Math.min(taskIntervalMs, hasFailed ? OFFSETS_INTERVAL_MS : intervalMs);
    shard.every(nextInterval, async () => {
      const tenure = shard.replica(CONTROLLER_GROUP)?.tenure ?? null;
      if (backup?.tenure !== tenure) backup = tenure === null ? null : new ClusterBackup(bucket, tenure);
      hasFailed = false;
      if (backup === null || !opening.isOpen) return;
      await chore(backup).catch((error) => {
        hasFailed = true;
        faults.report(error);
      });
    });
  };
  repeat(CATALOGUE_INTERVAL_MS, (current) => current.saveCatalogue(edition));
  repeat(OFFSETS_INTERVAL_MS, (current) => current.saveOffsets());
  repeat(CATALOGUE_INTERVAL_MS, (current) => current.removeDeletedTopics());
}

/** One partition at a time. Each has a random first turn, so that a node that restarts often still gets to them all. */
export function scrubPartitions(bucket: Bucket, uploads: Uploads): void {
  const { shard, faults } = bucket;
  const intervalMs = shard.settings['remote.log.scrub.interval.ms'];
  const dueMs = new WeakMap<Archiver, number>();

  async function scrub({ archive, published: manifest }: Archiver): Promise<void> {
    if (manifest === null) return;
    const published = { bucket, folder: archive.folder, manifest };
    // Retention, or the deletion of the topic, may remove objects while they are being looked at.
    const isNeeded = (extent: Extent): boolean =>
      archive.manifest.extents.length > 0 && extent.endOffset > archive.manifest.startOffset;
    const onDamage = (error: ObjectDamage, extent: Extent): void =>
      faults.reportUnlessExpired(error, archive.replica, () => isNeeded(extent));
    // A write that was given up may have landed after its successor.
    await removeOlder(bucket, manifestFolder(archive.folder), padded(manifest.revision));
    await sweep(published, Infinity, onDamage);
    await verify(published, onDamage);
  }

  shard.every(Math.min(intervalMs, SCRUB_TICK_MS), async () => {
    for (const archiver of [...uploads.active.values()]) {
      if (!dueMs.has(archiver)) dueMs.set(archiver, shard.clock.monotonic() + shard.random() * intervalMs);
      if (shard.isStopping || shard.clock.monotonic() < (dueMs.get(archiver) ?? 0)) continue;
      dueMs.set(archiver, shard.clock.monotonic() + intervalMs);
      // The scrub walks the published manifest, which may already be behind the committed one.
      const startOffset = archiver.published?.startOffset;
      const { archive } = archiver;
      await scrub(archiver).catch((error) =>
        faults.reportUnlessExpired(error, archive.replica, () => startOffset === archive.manifest.startOffset),
      );
    }
  });
}
