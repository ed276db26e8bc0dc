import { LeaveGroup } from '../../../ipc/kafka/apis/leave-group.js';
import { Leave } from '../../../shards/messages/groups.js';
import { handler } from '../handler.js';
import { forward } from './routing.js';

const FIRST_WITH_SEVERAL = 3;

export const leaveGroup = handler(LeaveGroup, async (request, context) => {
  if (context.version >= FIRST_WITH_SEVERAL) return forward(context, Leave, request);
  const response = await forward(context, Leave, {
    groupId: request.groupId,
    members: [{ memberId: request.memberId }],
  });
  return ('members' in response && response.members[0]) || response;
});
