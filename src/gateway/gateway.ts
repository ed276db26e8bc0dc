import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { clientSocketBudget } from '../../ipc/descriptor-budgets.js';
import { OperatorError } from '../../ipc/errors.js';
import { hostOf } from '../config/address.js';
import { Connection } from './connection.js';
import type { Hub } from './hub.js';
import { DRAIN_MS, SWEEP_MS } from './limits.js';
import type { TlsFront } from './tls-front.js';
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
  /** Those that count against the limits, TLS handshakes included. */
  private readonly sockets = new Set<Socket>();
  private readonly countByHost = new Map<string, number>();
  /** Clients must never take the descriptors without which the node can neither recover nor write segments. */
  private readonly socketBudget = clientSocketBudget();
  private tls: TlsFront | null = null;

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
    this.server.close();
    clearInterval(this.sweeper);
    if (this.hub !== null && this.hub.connections.size > 0) await this.drain(this.hub);
    for (const socket of [...this.early, ...this.sockets]) socket.destroy();
  }

  private async drain(hub: Hub): Promise<void> {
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

  /** From now on, clients pass through `front` first. */
  secure(front: TlsFront): void {
    this.tls = front;
    front.on('secured', (socket) => this.admit(socket));
    front.on('failed', (host, fault) => this.hub?.complain(host, fault));
  }

  private accept(socket: Socket): void {
    const { hub } = this;
    const host = hostOf(socket);
    if (hub === null && this.early.size < Math.min(BACKLOG, this.socketBudget)) this.early.add(socket);
    else if (hub === null || host === undefined || !this.hasRoomFor(host, hub)) socket.destroy();
    else if (this.tls === null) this.count(this.admit(socket), host);
    else {
      this.count(socket, host);
      this.tls.accept(socket);
    }
  }

  private hasRoomFor(host: string, hub: Hub): boolean {
    if (this.sockets.size >= this.socketBudget) {
      hub.complain(host, 'the node has no descriptor to spare: raise ulimit -n');
      return false;
    }
    const isFull = this.sockets.size >= hub.broker.settings['max.connections'];
    const isGreedy = (this.countByHost.get(host) ?? 0) >= hub.broker.settings['max.connections.per.ip'];
    if (isFull || isGreedy) hub.complain(host, `${isFull ? 'max.connections' : 'max.connections.per.ip'} is reached`);
    return !isFull && !isGreedy;
  }

  private count(socket: Socket, host: string): void {
    this.sockets.add(socket);
    this.countByHost.set(host, (this.countByHost.get(host) ?? 0) + 1);
    socket.once('close', () => {
      this.sockets.delete(socket);
      const left = (this.countByHost.get(host) ?? 0) - 1;
      if (left > 0) this.countByHost.set(host, left);
      else this.countByHost.delete(host);
    });
  }

  /** Returns the socket that carries the connection from now on. */
  private admit(socket: Socket): Socket {
    const { hub } = this;
    const host = hostOf(socket);
    if (hub === null || host === undefined || !this.server.listening) return socket.destroy();
    const session = hub.broker.security.openSession(socket, host);
    if (session === null) {
      hub.complain(host, 'it has no client certificate from an authority in --tls-ca');
      return socket.destroy();
    }
    const connection = new Connection(hub, socket, host, session);
    hub.connections.add(connection);
    return connection.socket;
  }
}
