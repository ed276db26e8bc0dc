import { Exchange } from '#ipc/calls/exchange.js';
import { Handlers } from '#ipc/calls/handlers.js';
import { ViewChanged } from '#ipc/cluster/changes.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { shardOf } from '#ipc/placement.js';
import { inlinePool as pool } from '#ipc/pool.js';
import { handlers as kafkaHandlers } from '#src/kafka/index.js';
import { ANONYMOUS, unrestricted } from '#src/security/access.js';
import { Security } from '#src/security/security.js';

/** In the simulated machine's pipes, the gateway stands where a sibling shard would. */
const GATEWAY = -1;

function openExchange(network, other, handlers) {
  const sink = { receive: (frame) => exchange.receive(frame), close: () => exchange.close() };
  const exchange = new Exchange(network.openPipe(other, sink), handlers);
  return exchange;
}

/** A shard's end of its exchange with the gateway. */
export function exchangeWithGateway(network, handlers) {
  return openExchange(network, GATEWAY, handlers);
}

/** The real Kafka handlers of one node, without sockets. Requests and responses still pass through their codecs. */
export class SimulatedGateway {
  #unanswered = new Set();

  constructor({ nodeId, settings, clock, logger, machine, shardCount, arena }) {
    const view = new ClusterView(nodeId, settings);
    const handlers = new Handlers();
    handlers.onNotice(ViewChanged, (changes) => view.apply(changes));
    const network = machine.shard(GATEWAY, clock);
    const all = Array.from({ length: shardCount }, (_, shard) => openExchange(network, shard, handlers));
    const shards = { all, handlers, arena, of: (group) => all[shardOf(group, shardCount)] };
    const security = new Security({ scram: false, tls: null, superuser: null }, view, pool, clock);
    this.broker = { nodeId, view, settings, shards, pool, security, clock, logger };
  }

  /** `respond` gets the response, or null if the connection would close. The result abandons the request. */
  serve(api, version, requestBytes, respond) {
    let onImpatience = null;
    const finish = (response) => this.#unanswered.delete(abandon) && respond(response);
    const abandon = () => {
      if (!this.#unanswered.has(abandon)) return;
      finish(null);
      context.abandoned = true;
      onImpatience?.();
    };
    const context = {
      ...this.broker,
      broker: this.broker,
      version,
      clientId: 'simulation',
      clientHost: '10.0.0.1',
      access: unrestricted(ANONYMOUS),
      abandoned: false,
      onImpatience(action) {
        onImpatience = action;
      },
      reply(response, release) {
        const codec = api.responseCodec(version);
        const bytes = codec.encode(response);
        release?.();
        finish(codec.decode(bytes));
      },
      skipReply: () => finish(null),
      disconnect: () => finish(null),
      fail: (error) =>
        this.broker.clock.soon(() => {
          throw error;
        }),
    };
    this.#unanswered.add(abandon);
    kafkaHandlers.find((handler) => handler.api === api).run(api.requestCodec(version).decode(requestBytes), context);
    return abandon;
  }

  closeConnections() {
    for (const abandon of this.#unanswered) abandon();
  }
}
