import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerOptions } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { OperatorError } from '../../ipc/errors.js';
import type { AdminServices, CallerAccess, Route } from './route.js';

const MAX_CONNECTIONS = 256;
const TIMEOUTS: ServerOptions = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 5000 };

export interface AdminOptions {
  readonly host: string;
  /** Zero takes a free port. */
  readonly port: number;
  /** Names by which this node is reached, besides `host`, `localhost` and the machine's own name. */
  readonly hostNames: readonly string[];
  readonly logger: Logger;
  readonly services: AdminServices;
  /** What the sender of a request may do, or null if it has not proved who it is. */
  authenticate(request: IncomingMessage): CallerAccess | null | Promise<CallerAccess | null>;
  /** Whether the sender may be asked for a password. */
  takesPassword(request: IncomingMessage): boolean;
  /** Makes an HTTPS server in place of the plain one. */
  readonly createServer?: (options: ServerOptions) => Server;
  /** In place of the table in `routes.ts`. */
  readonly routes?: readonly Route[];
}

export interface AdminServer {
  readonly port: number;
  close(): Promise<void>;
}

/** Listens at once, but loads the HTTP framework and the routes only when the first request comes. */
export async function startAdminServer(options: AdminOptions): Promise<AdminServer> {
  const { host, port } = options;
  const hostNames = [host, hostname(), ...options.hostNames];
  const server = (options.createServer ?? createServer)(TIMEOUTS);
  server.maxConnections = MAX_CONNECTIONS;

  let listener: Promise<RequestListener> | undefined;
  server.on('request', async (request, response) => {
    listener ??= import('./app.js').then(({ createListener }) => createListener({ ...options, hostNames }));
    (await listener)(request, response);
  });

  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === 'EADDRINUSE' ? 'it is already in use' : error.message;
    throw new OperatorError(`Cannot listen on admin port ${host}:${port}: ${cause}. Choose another with --admin-port.`);
  });
  // Such as running out of descriptors while accepting, which passes.
  server.on('error', (error) => options.logger.warn({ err: error }, 'The admin port could not accept a connection'));

  return {
    port: (server.address() as AddressInfo).port,
    async close(): Promise<void> {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
