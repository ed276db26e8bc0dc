import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { OperatorError } from '../../ipc/errors.js';
import { ANONYMOUS, unrestricted } from '../security/access.js';
import { Connection } from './connection.js';
import type { Hub } from './hub.js';
import { DRAIN_MS, SWEEP_MS } from './limits.js';
import { Watchdog } from './watchdog.js';

/** The system caps it. Node's default of 511 drops connections when a fleet of clients returns at once. */
const BACKLOG = 8192;
const KEEP_ALIVE_MS = 60_000;

/** The Kafka port. It is bound first, so that a taken port is reported before any data is touched. */
export class Gateway {
  readonly port: number;
  private hub: Hub | null = null;
  private sweeper: NodeJS.Timeout | undefined;
  /** Clients that came before the node was ready. */
  private readonly early = new Set<Socket>();

  private constructor(private readonly server: Server) {
    this.port = (server.address() as AddressInfo).port;
    server.on('connection', (socket) => this.accept(socket));
    // Such as running out of descriptors while accepting, which passes.
    server.on('error', (error) => this.hub?.complain('unknown', `it could not be accepted: ${error.message}`));
  }

  static async listen(host: string, port: number): Promise<Gateway> {
    const server = createServer({
      pauseOnConnect: true,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: KEEP_ALIVE_MS,
    });
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening').catch((error: NodeJS.ErrnoException) => {
      throw new OperatorError(
        error.code === 'EADDRINUSE'
          ? `Cannot listen on ${host}:${port}: it is already in use. Stop what uses it, or choose another with --port.`
          : `Cannot listen on ${host}:${port}: ${error.message}. Check --host and --port.`,
      );
    });
    return new Gateway(server);
  }

  /** Starts answering clients. */
  serve(hub: Hub, unreadBytes: number): void {
    this.hub = hub;
    const watchdog = new Watchdog(hub, unreadBytes);
    this.sweeper = setInterval(() => watchdog.sweep(), SWEEP_MS);
    for (const socket of this.early) this.accept(socket);
    this.early.clear();
  }

  /** Lets writes in flight get their acknowledgements, since a client would have to repeat them. */
  async close(): Promise<void> {
    const { hub } = this;
    this.server.close();
    clearInterval(this.sweeper);
    for (const socket of this.early) socket.destroy();
    if (hub === null || hub.connections.size === 0) return;

    const emptied = new Promise<void>((resolve) => {
      hub.onEmpty = resolve;
    });
    const deadline = setTimeout(() => {
      for (const connection of hub.connections) connection.close();
    }, DRAIN_MS);
    for (const connection of hub.connections) {
      // Any other request may be a long poll, and is safe to repeat.
      if (connection.outbox.oldest?.handler.overlaps === false) connection.close();
      else connection.finish();
    }
    await emptied;
    clearTimeout(deadline);
  }

  private accept(socket: Socket): void {
    const { hub } = this;
    if (hub === null) {
      if (this.early.size < BACKLOG) this.early.add(socket);
      else socket.destroy();
      return;
    }
    const { settings } = hub.broker;
    const host = socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '');
    const exceeded =
      (hub.connections.size >= settings['max.connections'] && 'max.connections') ||
      (hub.connectionsFrom(host ?? '') >= settings['max.connections.per.ip'] && 'max.connections.per.ip');
    if (host === undefined || exceeded) {
      if (host !== undefined) hub.complain(host, `${exceeded} is reached`);
      socket.destroy();
      return;
    }
    hub.add(new Connection(hub, socket, host, unrestricted(ANONYMOUS)));
  }
}
