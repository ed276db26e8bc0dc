/** Simulated clusters with a bucket. */
import { extentKey, manifestFolder, partitionFolder } from '#shards/archive/layout.js';
import { storedManifest, storedPage } from '#shards/archive/stored.js';
import { SimulatedBucket } from '../support/object-store.js';
import { SimulatedCluster } from './cluster.js';

export const TIERED = { 'remote.storage.enable': true, 'local.retention.bytes': 1, 'segment.bytes': 4096 };

/** Options for a cluster. Its first start gives it a `bucket`, which holds `objects`. */
export function withBucket({ objects = new Map(), restore = false, settings = {}, ...options } = {}) {
  return {
    ...options,
    settings: {
      'remote.log.storage.system.enable': 'true',
      'remote.log.manager.task.interval.ms': '500',
      'log.retention.check.interval.ms': '300',
      ...settings,
    },
    environment({ cluster, clock }) {
      cluster.bucket ??= new SimulatedBucket(cluster.clock, cluster.random.fork(), objects);
      return { tiering: { store: cluster.bucket.connect(clock), restore } };
    },
  };
}

/** A new cluster, restored from a copy of the bucket of `lost` as it is at this moment. */
export async function restoredFrom(lost, options = {}) {
  const objects = new Map(lost.bucket.objects);
  const cluster = await SimulatedCluster.start(
    withBucket({ seed: lost.random.below(2 ** 30), ...options, objects, restore: true }),
  );
  await cluster.until(() => isRestored(cluster));
  await cluster.settle();
  return cluster;
}

export function isRestored({ bucket, view }) {
  const { clusterId, restoring } = JSON.parse(bucket.objects.get('owner.json'));
  return clusterId === view?.clusterId && !restoring;
}

/** The newest manifest in the bucket, with the keys of all that a restore from it would need. */
export function publishedIn(bucket, topicId, index = 0) {
  const folder = partitionFolder(topicId, index);
  const newest = bucket.keys(manifestFolder(folder)).at(-1);
  if (newest === undefined) return null;
  const manifest = storedManifest.decode(newest, bucket.objects.get(newest));
  const keysOf = (extent) => {
    if (extent.endOffset <= manifest.startOffset) return [];
    const key = extentKey(folder, extent);
    const page = extent.level > 0 && bucket.objects.get(key);
    return [key, ...(page ? storedPage.decode(key, page).flatMap(keysOf) : [])];
  };
  return { manifest, folder, needed: [newest, ...manifest.extents.flatMap(keysOf)].sort() };
}

/** Whether all of a partition is in the bucket, where a restore would find it. */
export function isUploaded(cluster, topic, index = 0) {
  const end = cluster.leaderOf(cluster.groupOf(topic, index))?.log.kafkaCommitted;
  if (cluster.bucket.keys('cluster/catalogue/').length === 0) return false;
  return (publishedIn(cluster.bucket, cluster.view.topic(topic).id, index)?.manifest.endOffset ?? 0) === end;
}
