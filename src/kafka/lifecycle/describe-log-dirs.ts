import { DescribeLogDirs } from '../../../ipc/kafka/apis/describe-log-dirs.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { DescribeDisk } from '../../../shards/messages/lifecycle.js';
import { CLUSTER } from '../../security/access.js';
import { handler } from '../handler.js';

export const describeLogDirs = handler(DescribeLogDirs, async (request, { access, view, shards }) => {
  if (!access.allows('describe', 'cluster', CLUSTER)) {
    return { errorCode: ErrorCode.clusterAuthorizationFailed, results: [] };
  }
  const disks = await Promise.all(shards.all.map((shard) => shard.ask(DescribeDisk, {})));
  const sizes = new Map(disks.flatMap(({ logs }) => logs.map(({ group, sizeBytes }) => [group, sizeBytes])));
  const asked = request.topics?.flatMap(({ topic, partitions }) => {
    return partitions.map((index) => view.topic(topic)?.partitions[index]?.group);
  });
  const wanted = asked && new Set(asked);
  const topics = [...view.topics.values()]
    .map(({ name, partitions }) => ({
      name,
      partitions: partitions
        .filter(({ group }) => sizes.has(group) && (wanted?.has(group) ?? true))
        .map(({ group, index }) => ({ partitionIndex: index, partitionSize: sizes.get(group) ?? 0 })),
    }))
    .filter(({ partitions }) => partitions.length > 0);
  // All shards share one directory.
  const results = disks.slice(0, 1).map(({ directory, totalBytes, usableBytes }) => {
    return { logDir: directory, topics, totalBytes, usableBytes };
  });
  return { results };
});
