import { ProducerIds } from '../../../ipc/cluster/producer-ids.js';
import { ReserveProducerIds } from '../../../shards/messages/controller.js';
import { type Broker, perBroker } from '../broker.js';
import { operateOne } from './operate.js';

const TIMEOUT_MS = 5000;

const sourceOf = perBroker(
  (broker) =>
    new ProducerIds(async () => (await operateOne(broker, ReserveProducerIds, {}, { timeoutMs: TIMEOUT_MS })).value),
);

/** An id that the cluster has never used, or null if the controller is out of reach. */
export function nextProducerId(broker: Broker): Promise<number | null> {
  return sourceOf(broker).next();
}
