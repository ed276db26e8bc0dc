import type { Logger } from 'pino';
import type { Exchange } from '../../ipc/calls/exchange.js';
import type { Handlers } from '../../ipc/calls/handlers.js';
import type { Clock } from '../../ipc/clock.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import type { Pool } from '../../ipc/pool.js';
import type { BrokerSettings } from '../../ipc/settings/broker.js';
import type { Security } from '../security/security.js';

/** This node's shards, as the gateway reaches them. */
export interface Shards {
  /** By shard index. */
  readonly all: readonly Exchange[];
  /** The shard that holds a Raft group on this node. */
  of(group: number): Exchange;
  /** The shared memory in which a shard's page addresses lie. */
  arena(shard: number): Buffer;
  /** For calls and notices that shards send to the gateway. */
  readonly handlers: Handlers;
}

/** What the gateway knows and reaches, whichever client asks. The admin port works with the same. */
export interface Broker {
  readonly nodeId: number;
  readonly view: ClusterView;
  readonly settings: BrokerSettings;
  readonly shards: Shards;
  readonly pool: Pool;
  readonly security: Security;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** State that an area keeps for each broker, such as fetch sessions. It is made on first use. */
export function perBroker<State extends object>(create: (broker: Broker) => State): (broker: Broker) => State {
  const states = new WeakMap<Broker, State>();
  return (broker) => {
    let state = states.get(broker);
    if (state === undefined) {
      state = create(broker);
      states.set(broker, state);
    }
    return state;
  };
}
