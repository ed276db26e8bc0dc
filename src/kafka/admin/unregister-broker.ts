import { UnregisterBroker } from '../../../ipc/kafka/apis/unregister-broker.js';
import { Decommission } from '../../../shards/messages/controller.js';
import { CLUSTER } from '../../security/access.js';
import { handler } from '../handler.js';
import { CLUSTER_FORBIDDEN, operateOne } from './operate.js';

/** Kafka forgets the broker at once. Here its replicas move first, so the answer means that the move has begun. */
export const unregisterBroker = handler(UnregisterBroker, ({ brokerId }, context) =>
  context.access.allows('alter', 'cluster', CLUSTER)
    ? operateOne(context, Decommission, { node: brokerId })
    : CLUSTER_FORBIDDEN,
);
