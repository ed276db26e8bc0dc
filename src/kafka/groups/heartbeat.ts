import { Heartbeat } from '../../../ipc/kafka/apis/heartbeat.js';
import { ClassicHeartbeat } from '../../../shards/messages/groups.js';
import { handler } from '../handler.js';
import { forward } from './routing.js';

export const heartbeat = handler(Heartbeat, (request, context) => forward(context, ClassicHeartbeat, request));
