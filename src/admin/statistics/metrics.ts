/** Every metric. No label takes a partition, and only consumer lag takes a name that a client chose. */
import type { HistogramData } from '../../../ipc/histogram.js';
import type { ArchiveStatistics, ConsumerLag } from '../../../shards/messages/statistics.js';
import type { ApiTraffic } from '../../gateway/traffic.js';
import type { NodeStatistics } from './gather.js';

/** The pairs of group and topic with the most lag get a series. */
export const MAX_LAG_SERIES = 1000;

export interface Scrape extends NodeStatistics {
  readonly lags: readonly ConsumerLag[];
}

export type Labels = Readonly<Record<string, string | number>>;

/** The buckets that are shown, as powers of two, and what to divide by for Prometheus's base unit. */
export interface Buckets {
  readonly lowest: number;
  readonly highest: number;
  readonly divisor: number;
}

export type Metric = { readonly name: string; readonly help: string; readonly labels: readonly string[] } & (
  | { readonly type: 'counter' | 'gauge'; samples(scrape: Scrape): [Labels, number][] }
  | { readonly type: 'histogram'; readonly buckets: Buckets; samples(scrape: Scrape): [Labels, HistogramData][] }
);

interface Subjects<Subject> {
  readonly labels: readonly string[];
  of(scrape: Scrape): [Labels, Subject][];
}

const node: Subjects<Scrape> = { labels: [], of: (scrape) => [[{}, scrape]] };
const api: Subjects<ApiTraffic> = {
  labels: ['api'],
  of: ({ gateway }) => gateway.apis.map((each) => [{ api: each.api }, each]),
};
const shard: Subjects<Scrape['shards'][number]> = {
  labels: ['shard'],
  of: ({ shards }) => shards.map((each, index) => [{ shard: index }, each]),
};
const tiered: Subjects<ArchiveStatistics> = {
  labels: ['shard'],
  of: (scrape) => shard.of(scrape).flatMap(([labels, { archive }]) => (archive === null ? [] : [[labels, archive]])),
};
const lag: Subjects<ConsumerLag> = {
  labels: ['group', 'topic'],
  of: ({ lags }) =>
    lags
      .toSorted((a, b) => b.records - a.records)
      .slice(0, MAX_LAG_SERIES)
      .map((each) => [{ group: each.groupId, topic: each.topic }, each]),
};

const MICROSECONDS: Buckets = { lowest: 5, highest: 25, divisor: 1e6 };
const BYTES: Buckets = { lowest: 12, highest: 27, divisor: 1 };

function declare<Subject, Value>(
  subjects: Subjects<Subject>,
  name: string,
  help: string,
  value: (subject: Subject) => Value,
) {
  const samples = (scrape: Scrape): [Labels, Value][] =>
    subjects.of(scrape).map(([labels, each]) => [labels, value(each)]);
  return { name: `millrace_${name}`, help, labels: subjects.labels, samples };
}

/** By Prometheus's convention, a name that ends in `_total` is a counter. */
function number<Subject>(
  subjects: Subjects<Subject>,
  name: string,
  help: string,
  value: (subject: Subject) => number,
): Metric {
  return { ...declare(subjects, name, help, value), type: name.endsWith('_total') ? 'counter' : 'gauge' };
}

function histogram<Subject>(
  subjects: Subjects<Subject>,
  name: string,
  help: string,
  value: (subject: Subject) => HistogramData,
): Metric {
  return {
    ...declare(subjects, name, help, value),
    type: 'histogram',
    buckets: name.endsWith('_seconds') ? MICROSECONDS : BYTES,
  };
}

export const METRICS: readonly Metric[] = [
  histogram(api, 'request_duration_seconds', 'Time to answer a request, long polls included.', (a) => a.microseconds),
  number(api, 'request_bytes_total', 'Bytes of requests.', (a) => a.requestBytes),
  number(api, 'response_bytes_total', 'Bytes of responses.', (a) => a.replyBytes),
  number(node, 'connections', 'Open client connections.', (n) => n.gateway.connections),
  number(node, 'incoming_bytes', 'Memory held for unanswered requests.', (n) => n.gateway.incomingBytes),
  number(
    node,
    'gateway_busy_seconds_total',
    "Time that the main thread's loop was busy.",
    (n) => n.gateway.loop.activeMs / 1000,
  ),
  number(node, 'cpu_seconds_total', 'Processor time of the whole process.', (n) => n.cpuMicroseconds / 1e6),
  number(node, 'resident_memory_bytes', 'Memory of the whole process.', (n) => n.residentBytes),

  number(shard, 'shard_busy_seconds_total', "Time that a shard's loop was busy.", (s) => s.loop.activeMs / 1000),
  number(shard, 'request_ring_bytes', 'Bytes on their way to a shard.', (s) => s.requestRingBytes),
  number(shard, 'reply_ring_bytes', 'Bytes on their way from a shard.', (s) => s.replyRingBytes),
  number(shard, 'written_records_total', 'Records committed as leader.', (s) => s.writtenRecords),
  number(shard, 'written_bytes_total', 'Bytes of batches committed as leader.', (s) => s.writtenBytes),
  histogram(shard, 'flush_duration_seconds', 'Time of one durable journal write.', (s) => s.flushMicroseconds),
  histogram(shard, 'flush_size_bytes', 'Size of one durable journal write.', (s) => s.flushBytes),
  number(shard, 'written_once_bytes_total', 'Bytes that bypassed the journal.', (s) => s.placedBytes),
  number(shard, 'checkpoints_total', 'Checkpoints taken.', (s) => s.checkpoints),
  number(shard, 'cache_hits_total', 'Reads that found their records in memory.', (s) => s.cacheHits),
  number(shard, 'cache_misses_total', 'Reads that waited for the disk.', (s) => s.cacheMisses),
  number(shard, 'cache_bytes', 'Memory that the cache uses.', (s) => s.cacheUsedBytes),
  number(shard, 'log_bytes', 'Bytes in local segments.', (s) => s.logBytes),
  number(node, 'disk_size_bytes', "Size of the data directory's disk.", (n) => n.shards[0]?.disk.totalBytes ?? 0),
  number(node, 'disk_free_bytes', "Free space on the data directory's disk.", (n) => n.shards[0]?.disk.freeBytes ?? 0),
  number(node, 'disk_full', '1 while writes are refused for lack of space.', (n) =>
    Number(n.shards.some(({ disk }) => disk.isFull)),
  ),

  number(shard, 'replicas', 'Replicas held.', (s) => s.replicas),
  number(shard, 'leaders', 'Replicas that lead.', (s) => s.leaders),
  number(shard, 'damaged_replicas', 'Replicas whose stored bytes failed their checks.', (s) => s.damagedReplicas),
  number(shard, 'elections_won_total', 'Times that a replica became leader.', (s) => s.electionsWon),
  number(node, 'cluster_nodes', 'Nodes in the cluster.', (n) => n.cluster.nodes),
  number(node, 'cluster_live_nodes', 'Nodes that this one reaches, itself included.', (n) => n.cluster.liveNodes),
  number(node, 'cluster_topics', 'Topics in the cluster.', (n) => n.cluster.topics),
  number(node, 'cluster_partitions', 'Partitions in the cluster.', (n) => n.cluster.partitions),
  number(node, 'cluster_leaderless_partitions', 'Partitions without a leader.', (n) => n.cluster.leaderlessPartitions),
  number(
    node,
    'cluster_under_replicated_partitions',
    'Partitions with a replica out of sync.',
    (n) => n.cluster.underReplicatedPartitions,
  ),

  number(
    lag,
    'consumer_lag_records',
    `Records that a group has yet to commit; the ${MAX_LAG_SERIES} largest.`,
    (l) => l.records,
  ),
  number(node, 'consumer_lag_all_records', 'Lag of all the groups that this node coordinates.', (n) =>
    n.lags.reduce((sum, { records }) => sum + records, 0),
  ),

  number(tiered, 'upload_lag_bytes', 'Bytes committed that a restore would not yet find.', (t) => t.waitingBytes),
  number(
    tiered,
    'upload_lag_seconds',
    'The longest that a partition has waited for an upload.',
    (t) => t.longestWaitMs / 1000,
  ),
  number(tiered, 'uploads_total', 'Objects written.', (t) => t.uploads),
  number(tiered, 'uploaded_bytes_total', 'Bytes written to the bucket.', (t) => t.uploadedBytes),
  number(tiered, 'upload_conflicts_total', 'Uploads given up because the manifest had changed.', (t) => t.lostRaces),
  number(tiered, 'remote_bytes', 'Bytes in the bucket, of the partitions led.', (t) => t.remoteBytes),
  number(tiered, 'remote_removals_total', 'Objects removed.', (t) => t.removals),
  number(tiered, 'remote_reads_total', 'Reads of records that are only in the bucket.', (t) => t.reads),
  number(tiered, 'remote_downloads_total', 'Chunks downloaded.', (t) => t.chunkDownloads),
  number(tiered, 'remote_downloaded_bytes_total', 'Bytes of chunks downloaded.', (t) => t.downloadedBytes),
  number(tiered, 'remote_cache_hits_total', 'Chunks found in the disk cache.', (t) => t.diskHits),
  number(tiered, 'remote_cache_bytes', 'Size of the disk cache.', (t) => t.diskCacheBytes),
  number(tiered, 'remote_errors_total', 'Requests to the store that failed.', (t) => t.storeErrors),
  number(tiered, 'remote_damage_total', 'Times that an object was found missing or damaged.', (t) => t.damagedObjects),
];
