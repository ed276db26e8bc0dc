import { Refusal } from '../../../ipc/cluster/operation.js';
import { ZERO_UUID } from '../../../ipc/codec/schema.js';
import { DeleteTopics } from '../../../ipc/kafka/apis/delete-topics.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { DeleteTopic } from '../../../shards/messages/controller.js';
import { handler } from '../handler.js';
import { catchUp, distinct, NAMED_TWICE, operate, TOPIC_FORBIDDEN } from './operate.js';

const AMBIGUOUS = new Refusal(ErrorCode.invalidRequest, 'Give either the name of a topic or its id.');
const UNKNOWN = new Refusal(ErrorCode.unknownTopicId, 'There is no such topic.');

/** Names become ids here, so that what is deleted is the very topic that was authorised. */
export const deleteTopics = handler(DeleteTopics, async ({ topics, topicNames, timeoutMs }, context) => {
  const { view, access } = context;
  await catchUp(context);
  const asked = [...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))].map((entry) => {
    const topic = entry.name === null ? view.topicById(entry.topicId) : view.topic(entry.name);
    // Merging two entries shows that they name one topic, and so that it exists.
    const shown = topic !== undefined && access.allows('describe', 'topic', topic.name) ? topic : undefined;
    return { ...entry, topic, shown, key: shown?.id ?? `${entry.topicId} ${entry.name}` };
  });

  const results = await operate(
    context,
    DeleteTopic,
    distinct(asked, ({ key }) => key),
    ({ name, topicId, topic, isRepeated }) => {
      if ((name === null) === (topicId === ZERO_UUID)) return AMBIGUOUS;
      const known = name ?? topic?.name;
      if (known !== undefined && !access.allows(topic === undefined ? 'describe' : 'delete', 'topic', known))
        return TOPIC_FORBIDDEN;
      if (isRepeated) return NAMED_TWICE;
      return topic === undefined ? UNKNOWN : { id: topic.id };
    },
    { timeoutMs },
  );

  return {
    responses: results.map(([{ name, topicId, shown }, { errorCode, errorMessage }]) => {
      const isUnknownName = name !== null && errorCode === ErrorCode.unknownTopicId;
      return {
        name: name ?? shown?.name,
        topicId: shown?.id ?? topicId,
        errorCode: isUnknownName ? ErrorCode.unknownTopicOrPartition : errorCode,
        errorMessage,
      };
    }),
  };
});
