/** The checks on the topics of a commit, plain or transactional. */
import type { ClusterView, Topic } from '../../../ipc/cluster/view.js';
import { ZERO_UUID } from '../../../ipc/codec/schema.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { CommitOffsets, Taken } from '../../../shards/messages/groups.js';
import type { Context } from '../handler.js';

interface Committed {
  readonly partitionIndex: number;
  readonly committedOffset: number;
  readonly committedLeaderEpoch: number;
  readonly committedMetadata: string | null;
}

export interface NamedTopic {
  readonly name: string;
  readonly topicId?: string;
}

interface Outcome {
  readonly partitionIndex: number;
  errorCode: number;
}

export interface CheckedCommit {
  /** What the coordinator is to store. */
  readonly accepted: Taken<typeof CommitOffsets>['topics'];
  /** Every partition of the request. Those accepted have no error until `conclude`. */
  readonly topics: (NamedTopic & { partitions: Outcome[] })[];
}

function find(view: ClusterView, { name, topicId = ZERO_UUID }: NamedTopic): Topic | undefined {
  return topicId === ZERO_UUID ? view.topic(name) : view.topicById(topicId);
}

/** False may only mean that another node has created something a moment ago. */
export function knowsAll(
  view: ClusterView,
  topics: readonly (NamedTopic & { partitions: { partitionIndex: number }[] })[],
): boolean {
  return topics.every((entry) => {
    const count = find(view, entry)?.partitions.length ?? 0;
    return entry.partitions.every(({ partitionIndex }) => partitionIndex < count);
  });
}

/** The topic, if the client may read it. */
export function readableTopic({ view, access }: Context, { name, topicId = ZERO_UUID }: NamedTopic): Topic | ErrorCode {
  const topic = find(view, { name, topicId });
  if (topic === undefined && topicId !== ZERO_UUID) return ErrorCode.unknownTopicId;
  if (!access.allows('read', 'topic', topic?.name ?? name)) return ErrorCode.topicAuthorizationFailed;
  return topic ?? ErrorCode.unknownTopicOrPartition;
}

/** With a `refusal`, every partition gets it and nothing is revealed of the topics. */
export function checkCommit(
  context: Context,
  requested: readonly (NamedTopic & { partitions: Committed[] })[],
  refusal: ErrorCode,
): CheckedCommit {
  const maxMetadataBytes = context.settings['offset.metadata.max.bytes'];
  const accepted: CheckedCommit['accepted'] = [];
  const topics = requested.map((entry) => {
    const topic = refusal === ErrorCode.none ? readableTopic(context, entry) : refusal;
    const offsets: CheckedCommit['accepted'][number]['partitions'] = [];
    const check = ({
      partitionIndex,
      committedOffset,
      committedLeaderEpoch,
      committedMetadata,
    }: Committed): ErrorCode => {
      if (typeof topic === 'number') return topic;
      if (topic.partitions[partitionIndex] === undefined) return ErrorCode.unknownTopicOrPartition;
      if (committedMetadata && Buffer.byteLength(committedMetadata) > maxMetadataBytes)
        return ErrorCode.offsetMetadataTooLarge;
      offsets.push({ partitionIndex, committedOffset, committedLeaderEpoch, metadata: committedMetadata ?? '' });
      return ErrorCode.none;
    };
    const partitions = entry.partitions.map((partition) => ({
      partitionIndex: partition.partitionIndex,
      errorCode: check(partition),
    }));
    const first = typeof topic === 'number' ? undefined : topic.partitions[0];
    if (first !== undefined && offsets.length > 0)
      accepted.push({ name: first.topic.name, firstGroup: first.group, partitions: offsets });
    return { name: entry.name, topicId: entry.topicId ?? ZERO_UUID, partitions };
  });
  return { accepted, topics };
}

/** Gives the coordinator's answer to the partitions that reached it. */
export function conclude({ topics }: CheckedCommit, errorCode: number): Pick<CheckedCommit, 'topics'> {
  if (errorCode !== ErrorCode.none) {
    for (const { partitions } of topics) for (const partition of partitions) partition.errorCode ||= errorCode;
  }
  return { topics };
}
