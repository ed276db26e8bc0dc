import { connect, type Socket } from 'node:net';
import { formatAddress } from '../address.js';
import { copyOf } from '../codec/bytes.js';
import { DecodeError, Reader } from '../codec/reader.js';
import type { AnyType, Decoded, Encodable } from '../codec/schema.js';
import { Writer } from '../codec/writer.js';
import { OperatorError } from '../errors.js';
import type { ApiDeclaration } from '../kafka/api.js';
import { ApiVersions } from '../kafka/apis/api-versions.js';
import { beginRequest, finishFrame, readResponseHeader } from '../kafka/header.js';
import type { Address } from '../links/network.js';
import { ConnectionError, check } from './errors.js';
import { Inbox } from './inbox.js';

/** Any API, seen from the side that writes requests and reads responses. */
export interface AnyApi extends ApiDeclaration<AnyType, AnyType> {
  requestCodec(version: number): { write(writer: Writer, request: unknown): void };
  responseCodec(version: number): { read(reader: Reader): unknown };
}

export type Request<A extends AnyApi> = Encodable<A['request']>;
export type Response<A extends AnyApi> = Decoded<A['response']>;

export interface ConnectionOptions {
  readonly clientId?: string;
  /** How long the broker may stay silent while it owes an answer. */
  readonly requestTimeoutMs?: number;
  /** PEM texts. Without `ca`, the system's authorities are trusted. */
  readonly tls?: { readonly ca?: string; readonly cert?: string; readonly key?: string };
  /** Logs in before any other request. See `sasl.ts`. */
  readonly authenticate?: (connection: Connection) => Promise<void>;
}

/** A whole request frame, which can be sent any number of times. */
export interface Encoded<A extends AnyApi = AnyApi> {
  readonly api: A;
  readonly version: number;
  readonly correlationId: number;
  readonly frame: Buffer;
}

export interface Receiver {
  /** `body` is valid only during this call. */
  answered(body: Reader): void;
  failed(error: ConnectionError): void;
}

const DEFAULT_TIMEOUT_MS = 30_000;

/** One socket to one broker. Requests are pipelined, and answered in order. */
export class Connection {
  private readonly awaited: { request: Encoded; receiver: Receiver }[] = [];
  private readonly versions = new Map<number, { minVersion: number; maxVersion: number }>();
  private readonly socket: Socket;
  private correlationId = 0;
  private failure: ConnectionError | null = null;

  /** Connects, learns which versions the broker speaks, and logs in. */
  static async open(address: Address, options: ConnectionOptions = {}): Promise<Connection> {
    const dial = options.tls === undefined ? connect : process.getBuiltinModule('node:tls').connect;
    const connection = new Connection(address, options, dial);
    try {
      const { apiKeys } = check(await connection.call(ApiVersions, {}, 0));
      for (const range of apiKeys) connection.versions.set(range.apiKey, range);
      await options.authenticate?.(connection);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  private constructor(
    readonly address: Address,
    private readonly options: ConnectionOptions,
    dial: (options: Address) => Socket,
  ) {
    const { requestTimeoutMs = DEFAULT_TIMEOUT_MS, tls } = options;
    const inbox = new Inbox((frame) => this.deliver(frame));
    const onread = { buffer: () => inbox.space(), callback: (count: number) => this.read(inbox, count) };
    const socketOptions = { host: address.host, port: address.port, onread, ...tls };
    this.socket = dial(socketOptions).setNoDelay().setTimeout(requestTimeoutMs);
    this.socket.on('timeout', () => {
      if (this.awaited.length > 0) this.fail(`no answer in ${requestTimeoutMs} ms`);
    });
    this.socket.on('error', (error) => this.fail(error.message || String((error as NodeJS.ErrnoException).code)));
    this.socket.on('close', () => this.fail('the broker closed the connection'));
  }

  get isOpen(): boolean {
    return this.failure === null;
  }

  supports(api: AnyApi): boolean {
    return this.versions.has(api.key);
  }

  /** The newest version that both sides speak. */
  versionOf(api: AnyApi): number {
    const theirs = this.versions.get(api.key);
    const version = Math.min(api.versions[1], theirs?.maxVersion ?? -1);
    if (theirs === undefined || version < Math.max(api.versions[0], theirs.minVersion)) {
      throw new OperatorError(`the broker at ${formatAddress(this.address)} does not offer ${api.name}`);
    }
    return version;
  }

  /** Resolves with the response, error codes included. */
  call<A extends AnyApi>(api: A, request: Request<A>, version = this.versionOf(api)): Promise<Response<A>> {
    return new Promise((resolve, reject) => {
      const answered = (body: Reader): void =>
        resolve(api.responseCodec(version).read(new Reader(copyOf(body.view(body.remaining)))));
      this.send(this.encode(api, request, version), { answered, failed: reject });
    });
  }

  encode<A extends AnyApi>(api: A, request: Request<A>, version = this.versionOf(api)): Encoded<A> {
    const writer = new Writer();
    this.correlationId = (this.correlationId + 1) & 0x7fffffff;
    beginRequest(writer, api, version, this.correlationId, this.options.clientId ?? 'millrace');
    api.requestCodec(version).write(writer, request);
    finishFrame(writer);
    return { api, version, correlationId: this.correlationId, frame: writer.toBuffer() };
  }

  /** The light form of `call`. Without a receiver no answer is expected, as for a Produce with `acks` 0. */
  send(request: Encoded, receiver?: Receiver): void {
    const { failure } = this;
    if (failure !== null) {
      queueMicrotask(() => receiver?.failed(failure));
      return;
    }
    if (receiver !== undefined) this.awaited.push({ request, receiver });
    this.socket.write(request.frame);
  }

  /** Resolves once either side has closed the connection. */
  async closed(): Promise<void> {
    if (this.isOpen) await new Promise((resolve) => this.socket.once('close', resolve));
  }

  close(): void {
    this.fail('the client closed the connection');
  }

  private read(inbox: Inbox, count: number): boolean {
    // The requests that these answers release leave in one write.
    this.socket.cork();
    try {
      inbox.received(count);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.fail(`not a Kafka response (${error.message}); check the port, and whether it needs TLS`);
    }
    this.socket.uncork();
    return true;
  }

  private deliver(frame: Reader): void {
    if (!this.isOpen) return;
    const [oldest] = this.awaited;
    if (oldest === undefined) throw new DecodeError('nothing was asked');
    const { api, version, correlationId } = oldest.request;
    if (readResponseHeader(frame, api, version) !== correlationId) throw new DecodeError('answers are out of order');
    oldest.receiver.answered(frame);
    this.awaited.shift();
  }

  private fail(cause: string): void {
    if (this.failure !== null) return;
    const failure = new ConnectionError(`${formatAddress(this.address)}: ${cause}`);
    this.failure = failure;
    this.socket.destroy();
    // Deferred, since a receiver may close the connection from within its own answer, which is then not a failure.
    queueMicrotask(() => {
      for (const { receiver } of this.awaited.splice(0)) receiver.failed(failure);
    });
  }
}
