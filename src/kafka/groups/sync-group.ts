import { SyncGroup } from '../../../ipc/kafka/apis/sync-group.js';
import { Sync } from '../../../shards/messages/groups.js';
import { handler } from '../handler.js';
import { forward } from './routing.js';

export const syncGroup = handler(SyncGroup, (request, context) => forward(context, Sync, request));
