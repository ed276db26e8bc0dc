import { ConsumerGroupDescribe } from '../../../ipc/kafka/apis/consumer-group-describe.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { DescribeConsumers } from '../../../shards/messages/groups.js';
import { authorizedOperations } from '../../security/access.js';
import { handler } from '../handler.js';
import { addressOf, askCoordinator, eachOnce } from './routing.js';

export const consumerGroupDescribe = handler(ConsumerGroupDescribe, async (request, context) => ({
  groups: await eachOnce(request.groupIds, String, async (groupId) => {
    const { access } = context;
    if (!access.allows('describe', 'group', groupId)) return { groupId, errorCode: ErrorCode.groupAuthorizationFailed };
    if (groupId === '') return { groupId, errorCode: ErrorCode.invalidGroupId };
    const { described, ...error } = await askCoordinator(context, DescribeConsumers, addressOf(context, groupId));
    const group = described?.groups[0];
    if (group === undefined) return { groupId, ...error };

    const shares = group.members.flatMap(({ assignment, targetAssignment }) => [
      ...assignment.topicPartitions,
      ...targetAssignment.topicPartitions,
    ]);
    if (shares.some(({ topicName }) => !access.allows('describe', 'topic', topicName))) {
      return {
        groupId,
        errorCode: ErrorCode.topicAuthorizationFailed,
        errorMessage: 'The group reads topics that this user may not describe.',
      };
    }
    return request.includeAuthorizedOperations
      ? { ...group, authorizedOperations: authorizedOperations(access, 'group', groupId) }
      : group;
  }),
}));
