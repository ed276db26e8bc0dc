import { DeleteRecords } from '../../../ipc/kafka/apis/delete-records.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { RaiseLogStart } from '../../../shards/messages/lifecycle.js';
import { handler } from '../handler.js';

export const deleteRecords = handler(DeleteRecords, async ({ topics, timeoutMs }, { access, view, shards }) => {
  const asked = new Set<number>();
  const raise = async (name: string, index: number, offset: number): Promise<{ errorCode: number }> => {
    if (!access.allows('delete', 'topic', name)) return { errorCode: ErrorCode.topicAuthorizationFailed };
    const partition = view.topic(name)?.partitions[index];
    if (partition === undefined) return { errorCode: ErrorCode.unknownTopicOrPartition };
    if (partition.topic.internal) return { errorCode: ErrorCode.invalidTopicException };
    // Every repeat would become an entry of the log.
    if (asked.has(partition.group)) return { errorCode: ErrorCode.invalidRequest };
    asked.add(partition.group);
    return shards.of(partition.group).ask(RaiseLogStart, { group: partition.group, offset, timeoutMs });
  };
  const answers = topics.map(async ({ name, partitions }) => {
    const raised = partitions.map(async ({ partitionIndex, offset }) => {
      return { partitionIndex, ...(await raise(name, partitionIndex, offset)) };
    });
    return { name, partitions: await Promise.all(raised) };
  });
  return { topics: await Promise.all(answers) };
});
