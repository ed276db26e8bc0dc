import type { ClusterNode } from '../../../ipc/cluster/view.js';
import { type Broker, perBroker } from '../broker.js';
import { sortedNodes } from './topology.js';

/** When each node that is out of reach was lost; Infinity for the others. */
const lossTimes = perBroker(({ view, clock }) => {
  const lostAtMs = new Map<number, number>();
  const note = (nodes: Iterable<number>): void => {
    for (const id of nodes) {
      if (!view.nodes.has(id)) lostAtMs.delete(id);
      else lostAtMs.set(id, view.isAlive(id) ? Infinity : Math.min(lostAtMs.get(id) ?? Infinity, clock.monotonic()));
    }
  };
  note(view.nodes.keys());
  view.onChange(({ nodes }) => note(nodes));
  return lostAtMs;
});

/**
 * The brokers that Metadata lists. As in Kafka, a lost one stays for a session timeout: librdkafka can hang in a
 * transaction if its coordinator vanishes from the list before it has found the next.
 */
export function listedNodes(broker: Broker): ClusterNode[] {
  const lostAtMs = lossTimes(broker);
  const cutoffMs = broker.clock.monotonic() - broker.settings['broker.session.timeout.ms'];
  return sortedNodes(broker.view).filter(({ id }) => (lostAtMs.get(id) ?? Infinity) > cutoffMs);
}
