import { GroupKind } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import { serveFetches } from './fetch.js';
import { serveMarkers } from './markers.js';
import { Partition } from './partition.js';
import { partitionsOf } from './partitions.js';
import { serveAppends } from './produce.js';
import { serveQueries } from './queries.js';

export function installPartitions(shard: Shard): void {
  const partitions = partitionsOf(shard);
  // The internal topics hold no records, but clients may still read them and find them empty.
  for (const kind of [GroupKind.data, GroupKind.consumerGroups, GroupKind.transactions]) {
    shard.groups.define(kind, (replica) => {
      const partition = new Partition(shard, replica, () => partitions.delete(replica.group));
      partitions.set(replica.group, partition);
      return partition;
    });
  }
  serveAppends(shard, partitions);
  serveFetches(shard, partitions);
  serveQueries(shard, partitions);
  serveMarkers(shard, partitions);
  shard.every(shard.settings['producer.id.expiration.check.interval.ms'], () => {
    for (const { producers } of partitions.values()) producers.expire(shard.settings['producer.id.expiration.ms']);
  });
}
