import { DescribeGroups } from '../../../ipc/kafka/apis/describe-groups.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { OPERATIONS_OMITTED } from '../../../ipc/kafka/fields.js';
import { DescribeClassic } from '../../../shards/messages/groups.js';
import { authorizedOperations } from '../../security/access.js';
import { handler } from '../handler.js';
import { addressOf, askCoordinator, eachOnce } from './routing.js';

const FIRST_WITH_NOT_FOUND = 6;

export const describeGroups = handler(DescribeGroups, async ({ groups, includeAuthorizedOperations }, context) => ({
  groups: await eachOnce(groups, String, async (groupId) => {
    const { access, version } = context;
    if (!access.allows('describe', 'group', groupId)) return { groupId, errorCode: ErrorCode.groupAuthorizationFailed };
    const { described, ...error } = await askCoordinator(context, DescribeClassic, addressOf(context, groupId));
    const isDead = error.errorCode === ErrorCode.groupIdNotFound;
    return {
      groupId,
      groupState: isDead ? 'Dead' : '',
      ...(isDead && version < FIRST_WITH_NOT_FOUND ? {} : error),
      ...described?.groups[0],
      authorizedOperations: includeAuthorizedOperations
        ? authorizedOperations(access, 'group', groupId)
        : OPERATIONS_OMITTED,
    };
  }),
}));
