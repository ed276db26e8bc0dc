import { JoinGroup } from '../../../ipc/kafka/apis/join-group.js';
import { Join } from '../../../shards/messages/groups.js';
import { directHandler } from '../handler.js';
import { forward } from './routing.js';
import { replyWhenReady } from './waiting.js';

export const joinGroup = directHandler(JoinGroup, (request, context) => {
  const { groupId, memberId } = request;
  const answer = Promise.resolve(forward(context, Join, request)).then((response) => ({
    ...response,
    // Some clients adopt the member id of any response, a refusal too.
    memberId: ('memberId' in response && response.memberId) || memberId,
  }));
  replyWhenReady(context, groupId, answer);
});
