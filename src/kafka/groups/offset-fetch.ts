import { ZERO_UUID } from '../../../ipc/codec/schema.js';
import type { RequestOf, ResponseOf } from '../../../ipc/kafka/api.js';
import { OffsetFetch } from '../../../ipc/kafka/apis/offset-fetch.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { FetchOffsets } from '../../../shards/messages/groups.js';
import { type Context, handler } from '../handler.js';
import { addressOf, askCoordinator, eachOnce } from './routing.js';

const FIRST_WITH_GROUP_ERROR = 2;
const FIRST_WITH_SEVERAL = 8;
const FIRST_WITH_TOPIC_IDS = 10;

type Asked = RequestOf<typeof OffsetFetch>['groups'][number];
type AskedTopic = NonNullable<Asked['topics']>[number];
type Answered = NonNullable<ResponseOf<typeof OffsetFetch>['groups']>[number];
type AnsweredTopic = NonNullable<Answered['topics']>[number] & { name: string };

function failed({ name, topicId, partitionIndexes }: AskedTopic, errorCode: number): AnsweredTopic {
  return { name, topicId, partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, errorCode })) };
}

async function fetchGroup(
  context: Context,
  asked: Asked,
  requireStable: boolean,
): Promise<Answered & { topics: AnsweredTopic[] }> {
  const { access, view, version } = context;
  const { groupId, memberId, memberEpoch } = asked;
  const refuse = (errorCode: number): Answered & { topics: AnsweredTopic[] } => {
    const topics = version < FIRST_WITH_GROUP_ERROR ? (asked.topics ?? []) : [];
    return { groupId, errorCode, topics: topics.map((topic) => failed(topic, errorCode)) };
  };
  if (!access.allows('describe', 'group', groupId)) return refuse(ErrorCode.groupAuthorizationFailed);

  const byId = version >= FIRST_WITH_TOPIC_IDS;
  const refused: AnsweredTopic[] = [];
  // Repeats are merged, or a small request could ask for one long note a million times.
  const wanted = new Map<string, Set<number>>();
  for (const topic of asked.topics ?? []) {
    const name = byId ? view.topicById(topic.topicId)?.name : topic.name;
    if (name === undefined) refused.push(failed(topic, ErrorCode.unknownTopicId));
    else if (!access.allows('describe', 'topic', name)) refused.push(failed(topic, ErrorCode.topicAuthorizationFailed));
    else {
      const indexes = wanted.get(name) ?? new Set();
      wanted.set(name, indexes);
      for (const index of topic.partitionIndexes) indexes.add(index);
    }
  }
  const topics = asked.topics && [...wanted].map(([name, indexes]) => ({ name, partitionIndexes: [...indexes] }));
  const reply = await askCoordinator(context, FetchOffsets, {
    ...addressOf(context, groupId),
    memberId,
    memberEpoch,
    requireStable,
    topics,
  });
  if (reply.errorCode !== ErrorCode.none) return refuse(reply.errorCode);

  const visible = reply.topics
    .map((topic) => ({ ...topic, topicId: view.topic(topic.name)?.id ?? ZERO_UUID }))
    .filter(({ name, topicId }) => access.allows('describe', 'topic', name) && !(byId && topicId === ZERO_UUID));
  return { groupId, topics: [...visible, ...refused] };
}

export const offsetFetch = handler(OffsetFetch, async ({ groupId, topics, groups, requireStable }, context) => {
  if (context.version >= FIRST_WITH_SEVERAL) {
    return {
      groups: await eachOnce(
        groups,
        (asked) => asked.groupId,
        (asked) => fetchGroup(context, asked, requireStable),
      ),
    };
  }
  const named = topics?.map((topic) => ({ ...topic, topicId: ZERO_UUID })) ?? null;
  return fetchGroup(context, { groupId, memberId: null, memberEpoch: -1, topics: named }, requireStable);
});
