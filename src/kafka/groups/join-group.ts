import { JoinGroup } from '../../../ipc/kafka/apis/join-group.js';
import { Join } from '../../../shards/messages/groups.js';
import { handler } from '../handler.js';
import { forward } from './routing.js';

export const joinGroup = handler(JoinGroup, async (request, context) => {
  const response = await forward(context, Join, request);
  // Some clients adopt the member id of any response, a refusal too.
  return { ...response, memberId: ('memberId' in response && response.memberId) || request.memberId };
});
