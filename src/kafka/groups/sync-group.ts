import { SyncGroup } from '../../../ipc/kafka/apis/sync-group.js';
import { Sync } from '../../../shards/messages/groups.js';
import { directHandler } from '../handler.js';
import { forward } from './routing.js';
import { replyWhenReady } from './waiting.js';

export const syncGroup = directHandler(SyncGroup, (request, context) =>
  replyWhenReady(context, request.groupId, Promise.resolve(forward(context, Sync, request))),
);
