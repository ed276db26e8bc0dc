import type { Logger } from 'pino';
import type { Call } from '../calls/declare.js';
import { Exchange } from '../calls/exchange.js';
import { Handlers } from '../calls/handlers.js';
import type { Clock, Timer } from '../clock.js';
import type { AnyType, Decoded, Encodable } from '../codec/schema.js';
import { Connection, TICK_MS } from './connection.js';
import { Handshake, NOT_NOW, type Party } from './handshake.js';
import type { Identity } from './identity.js';
import type { Address, Network, Stream } from './network.js';

/** Incoming connections that are not links: those in their handshake, and visits. */
export const MAX_STRANGERS = 512;
const LONGEST_VISIT_MS = 60_000;
const REPEAT_WARNING_MS = 60_000;
const MAX_WARNINGS = 32;

export interface SwitchboardOptions {
  readonly network: Network;
  readonly clock: Clock;
  readonly logger: Pick<Logger, 'debug' | 'info' | 'warn'>;
  /** The content of --cluster-secret-file. */
  readonly secret?: string | null;
}

/** What becomes of a connection that asks to be a link. */
export interface Admission {
  readonly identity: Identity | null;
  objectTo(other: Identity): string | null;
  admit(connection: Connection, other: Identity): void;
  failed?(): void;
}

type Visit = (connection: Connection, exchange: Exchange) => void;

/** One shard's connections: it takes each through its handshake, ticks them all with one timer, and serves visits. */
export class Switchboard {
  readonly visitorHandlers = new Handlers();
  private readonly connections = new Set<Connection>();
  private readonly strangers = new Set<Connection>();
  private readonly warned = new Set<string>();
  private warnedSinceMs = 0;
  private ticker: Timer | null = null;
  private closed = false;

  constructor(private readonly options: SwitchboardOptions) {}

  accept(stream: Stream, admission: Admission): void {
    if (this.closed || this.strangers.size >= MAX_STRANGERS) {
      stream.close();
      return;
    }
    const connection = this.open(stream, false, admission, (visitor) => this.closeAfter(visitor, LONGEST_VISIT_MS));
    this.strangers.add(connection);
  }

  dial(address: Address, admission: Admission, visit?: Visit): Connection {
    return this.open(this.options.network.connect(address), true, admission, visit);
  }

  visit<Q extends AnyType, R extends AnyType>(
    address: Address,
    call: Call<Q, R>,
    request: Encodable<Q>,
    timeoutMs: number,
  ): Promise<Decoded<R> | null> {
    if (this.closed) return Promise.resolve(null);
    return new Promise((resolve) => {
      const asVisitor: Admission = { identity: null, objectTo: () => NOT_NOW, admit() {}, failed: () => resolve(null) };
      const ask: Visit = (connection, exchange) =>
        exchange.request(call, request, (reply) => {
          resolve(reply);
          connection.close('the visit is over');
        });
      this.closeAfter(this.dial(address, asVisitor, ask), timeoutMs);
    });
  }

  /** Logs a fault that redialing would otherwise repeat many times a second. */
  warn(host: string, fault: string): void {
    const nowMs = this.options.clock.monotonic();
    if (nowMs - this.warnedSinceMs > REPEAT_WARNING_MS) {
      this.warned.clear();
      this.warnedSinceMs = nowMs;
    }
    if (this.warned.has(fault) || this.warned.size >= MAX_WARNINGS) return;
    this.warned.add(fault);
    // The words may be the other side's, and must not steer a terminal.
    this.options.logger.warn(`no link with ${host}: ${fault.replace(/\p{C}/gu, '?')}`);
  }

  close(): void {
    this.closed = true;
    this.ticker?.cancel();
    for (const connection of this.connections) connection.close('this node is stopping');
  }

  private open(stream: Stream, dialing: boolean, admission: Admission, visit?: Visit): Connection {
    const connection = new Connection(stream, this.options.clock);
    const party: Party = {
      dialing,
      secret: this.options.secret ?? null,
      identity: admission.identity,
      objectTo: (other) => admission.objectTo(other),
      opened: (other) => {
        if (other === null) {
          visit?.(connection, this.openVisit(connection));
          return;
        }
        this.strangers.delete(connection);
        admission.admit(connection, other);
      },
      failed: (objection) => {
        this.strangers.delete(connection);
        if (objection !== null && objection !== NOT_NOW) this.warn(connection.remoteHost, objection);
        admission.failed?.();
      },
    };
    this.connections.add(connection);
    this.ticker ??= this.options.clock.after(TICK_MS, this.tick);
    new Handshake(connection, party).start();
    return connection;
  }

  private openVisit(connection: Connection): Exchange {
    const exchange = new Exchange(connection, this.visitorHandlers);
    connection.establish({
      receive: (frame) => exchange.receive(frame),
      closed: () => {
        this.strangers.delete(connection);
        exchange.close();
      },
    });
    return exchange;
  }

  private closeAfter(connection: Connection, delayMs: number): void {
    connection.deadlineMs = this.options.clock.monotonic() + delayMs;
  }

  private readonly tick = (): void => {
    for (const connection of this.connections) {
      if (connection.isOpen) connection.tick();
      else this.connections.delete(connection);
    }
    this.ticker = this.connections.size > 0 && !this.closed ? this.options.clock.after(TICK_MS, this.tick) : null;
  };
}
