import { DeleteGroups } from '../../../ipc/kafka/apis/delete-groups.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { DeleteGroup } from '../../../shards/messages/groups.js';
import { handler } from '../handler.js';
import { addressOf, askCoordinator, eachOnce } from './routing.js';

export const deleteGroups = handler(DeleteGroups, async ({ groupsNames }, context) => ({
  results: await eachOnce(groupsNames, String, async (groupId) => {
    if (!context.access.allows('delete', 'group', groupId))
      return { groupId, errorCode: ErrorCode.groupAuthorizationFailed };
    const { errorCode } = await askCoordinator(context, DeleteGroup, addressOf(context, groupId));
    return { groupId, errorCode };
  }),
}));
