import type { Partition } from '../../../ipc/cluster/view.js';
import { ListOffsets } from '../../../ipc/kafka/apis/list-offsets.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { FindOffset, OffsetQuery } from '../../../shards/messages/partitions.js';
import { handler } from '../handler.js';
import { READ_COMMITTED } from './fetch-shards.js';
import { locatePartition, locateTopic } from './locate.js';

/** The version from which each special timestamp may be asked for. */
const FIRST_VERSION = new Map<number, number>([
  [OffsetQuery.latest, 0],
  [OffsetQuery.earliest, 0],
  [OffsetQuery.maxTimestamp, 7],
  [OffsetQuery.earliestLocal, 8],
  [OffsetQuery.latestTiered, 9],
  [OffsetQuery.earliestPendingUpload, 11],
]);

export const listOffsets = handler(ListOffsets, async (request, context) => {
  const committedOnly = request.isolationLevel === READ_COMMITTED;
  const asked = new Set<Partition>();
  const topics = request.topics.map(async ({ name, partitions }) => {
    const topic = locateTopic(context, 'describe', name);
    const answers = partitions.map(async ({ partitionIndex, currentLeaderEpoch, timestamp, maxNumOffsets }) => {
      const partition = locatePartition(topic, partitionIndex);
      if (typeof partition === 'number') return { partitionIndex, errorCode: partition };
      if (asked.has(partition)) return { partitionIndex, errorCode: ErrorCode.invalidRequest };
      asked.add(partition);
      if (timestamp < 0 && context.version < (FIRST_VERSION.get(timestamp) ?? Infinity)) {
        return { partitionIndex, errorCode: ErrorCode.unsupportedVersion };
      }
      const { group } = partition;
      const found = await context.shards
        .of(group)
        .ask(FindOffset, { group, currentLeaderEpoch, timestamp, committedOnly });
      return { partitionIndex, ...found, oldStyleOffsets: found.offset < 0 || maxNumOffsets < 1 ? [] : [found.offset] };
    });
    return { name, partitions: await Promise.all(answers) };
  });
  return { topics: await Promise.all(topics) };
});
