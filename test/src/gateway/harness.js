// A real gateway on a real port, with the test's own handlers in place of shards.
import { setTimeout as delay } from 'node:timers/promises';
import { pino } from 'pino';
import { systemClock } from '#ipc/clock.js';
import { ClusterView } from '#ipc/cluster/view.js';
import { inlinePool } from '#ipc/pool.js';
import { parseBrokerSettings } from '#ipc/settings/broker.js';
import { Gateway } from '#src/gateway/gateway.js';
import { Hub } from '#src/gateway/hub.js';
import { SWEEP_MS } from '#src/gateway/limits.js';
import { Router } from '#src/gateway/router.js';
import { directHandler } from '#src/kafka/handler.js';
import { Security } from '#src/security/security.js';
import { RawClient } from '../../support/raw-client.js';

export const MIB = 2 ** 20;

/** Waits for a condition of the gateway, which has no event to offer for it. */
export async function until(holds) {
  while (!holds()) await delay(1);
}

/** A handler that leaves every answer to the test. `calls` holds `{ request, context }`. */
export function manual(api, options, look = (request) => request) {
  const calls = [];
  const handler = directHandler(api, (request, context) => calls.push({ request: look(request), context }), options);
  return { calls, handler };
}

export async function startGateway(t, handlers, options = {}) {
  const { set = {}, incomingBytes = 16 * MIB, unreadBytes = 64 * MIB, features = [], clock = systemClock } = options;
  const settings = parseBrokerSettings(set);
  const view = new ClusterView(0, settings);
  const logs = [];
  const logger = pino({ level: 'info' }, { write: (line) => logs.push(JSON.parse(line)) });
  const config = { scram: false, tls: null, superuser: null, ...options.security };
  const security = new Security(config, view, inlinePool, clock);
  const ring = { backlogBytes: 0, hurry() {} };
  const broker = { nodeId: 0, view, settings, shards: { all: [ring] }, pool: inlinePool, security, clock, logger };
  const hub = new Hub(broker, new Router(handlers, features), incomingBytes);

  // Deadlines count sweeps, so the test passes time by running them itself.
  let sweep;
  const gateway = await Gateway.listen('127.0.0.1', 0);
  const restore = t.capture(globalThis, 'setInterval', (action) => {
    sweep = action;
  }).restore;
  gateway.serve(hub, unreadBytes);
  restore();

  const clients = [];
  t.teardown(async () => {
    for (const client of clients) client.close();
    for (const connection of hub.connections) connection.close();
    await gateway.close();
  });
  return {
    gateway,
    hub,
    view,
    ring,
    logs,
    /** `client.connection` is the gateway's side. */
    async connect() {
      const client = await RawClient.connect(gateway.port);
      clients.push(client);
      const { localPort } = client.socket;
      const find = () => [...hub.connections].find(({ socket }) => socket.remotePort === localPort);
      await until(() => find() !== undefined || client.isClosed);
      return Object.assign(client, { connection: find() });
    },
    pass(ms) {
      for (let passed = 0; passed <= ms; passed += SWEEP_MS) sweep();
    },
  };
}
