import assert, { AssertionError } from 'node:assert';
import type { Logger } from 'pino';
import type { Clock } from '../../ipc/clock.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { Writer } from '../../ipc/codec/writer.js';
import { Fetch } from '../../ipc/kafka/apis/fetch.js';
import { Produce } from '../../ipc/kafka/apis/produce.js';
import { beginResponse, finishFrame, type RequestHeader } from '../../ipc/kafka/header.js';
import type { Pool } from '../../ipc/pool.js';
import type { BrokerSettings } from '../../ipc/settings/broker.js';
import type { Broker, Shards } from '../kafka/broker.js';
import type { Context, Handler, Responder } from '../kafka/handler.js';
import { bareToken } from '../kafka/security/sasl.js';
import type { Access } from '../security/access.js';
import type { QuotaKind } from '../security/quotas.js';
import type { Security } from '../security/security.js';
import type { Session } from '../security/session.js';
import type { Budget } from './budget.js';
import type { Connection } from './connection.js';
import { SIZE_BYTES } from './limits.js';

const NOTHING: readonly Buffer[] = [];

let scratch = new Writer();

/** Bytes that a connection has taken from a budget. */
export interface Reservation {
  readonly budget: Budget;
  readonly bytes: number;
}

/** One request from its start until its reply is due: the handler's context, and a link in its connection's queue. */
export class Request implements Context, Responder<unknown> {
  readonly version: number;
  readonly clientId: string;
  readonly startedMs: number;
  next: Request | null = null;
  answered = false;
  pieces = NOTHING;
  replyBytes = 0;
  release: (() => void) | undefined = undefined;
  /** Set if the answer is to close the connection. */
  closeReason: string | null = null;
  private readonly correlationId: number;
  private hurryAction: (() => void) | null = null;
  private failed = false;
  private throttleMs = 0;

  constructor(
    readonly broker: Broker,
    private readonly connection: Connection,
    readonly handler: Handler,
    header: RequestHeader,
    readonly requestBytes: number,
    public reservation: Reservation | null,
  ) {
    this.startedMs = connection.pumpedAtMs;
    this.version = header.version;
    this.clientId = header.clientId;
    this.correlationId = header.correlationId;
    if (handler.api.key === Produce.key) this.charge('producer_byte_rate', requestBytes);
  }

  get nodeId(): number {
    return this.broker.nodeId;
  }

  get view(): ClusterView {
    return this.broker.view;
  }

  get settings(): BrokerSettings {
    return this.broker.settings;
  }

  get shards(): Shards {
    return this.broker.shards;
  }

  get pool(): Pool {
    return this.broker.pool;
  }

  get clock(): Clock {
    return this.broker.clock;
  }

  get logger(): Logger {
    return this.broker.logger;
  }

  get clientHost(): string {
    return this.connection.host;
  }

  get access(): Access {
    return this.connection.session.access;
  }

  get session(): Session {
    return this.connection.session;
  }

  get security(): Security {
    return this.broker.security;
  }

  get abandoned(): boolean {
    return !this.connection.isOpen;
  }

  get leaveBudget(): (() => void) | null {
    return this.reservation === null ? null : () => this.giveBack();
  }

  onImpatience(action: () => void): void {
    if (this.abandoned) queueMicrotask(action);
    else this.hurryAction = action;
  }

  /** For the connection when it closes, and for the watchdog. */
  hurry(): void {
    if (!this.answered) this.hurryAction?.();
  }

  reply(response: unknown, release?: () => void): void {
    try {
      if (!this.abandoned && !this.failed) this.encode(response);
    } catch (error) {
      this.fail(error);
    }
    if (this.replyBytes > 0) this.release = release;
    else release?.();
    this.finish();
  }

  skipReply(): void {
    this.finish();
  }

  disconnect(reason: string): void {
    this.closeReason = reason;
    this.finish();
  }

  fail(error: unknown): void {
    if (error instanceof AssertionError) throw error;
    const { api } = this.handler;
    this.logger.error({ err: error, api: api.name, version: this.version }, 'A request failed');
    if (!this.answered) this.disconnect(`its ${api.name} request failed`);
    this.failed = true;
  }

  /** The reply goes out at once and says how long to wait; the connection's next request waits that long anyway. */
  private charge(kind: QuotaKind, bytes: number): void {
    const { quotas } = this.broker.security;
    if (!quotas.isActive) return;
    this.throttleMs = quotas.charge(this.connection.meters, kind, this.access.principal, this.clientId, bytes);
    if (this.throttleMs > 0) this.connection.throttle(this.throttleMs);
  }

  private write(response: unknown): Writer {
    const { api } = this.handler;
    const writer = scratch.reset();
    if (this.handler === bareToken) writer.reserve(SIZE_BYTES);
    else beginResponse(writer, api, this.version, this.correlationId);
    api.responseCodec(this.version).write(writer, response);
    finishFrame(writer);
    return writer;
  }

  private encode(response: unknown): void {
    const writer = this.write(response);
    if (this.handler.api.key === Fetch.key) this.charge('consumer_byte_rate', writer.length);
    if (this.throttleMs > 0) this.write({ ...(response as object), throttleTimeMs: this.throttleMs });
    this.replyBytes = writer.length;
    if (writer.length === writer.position && writer.length <= Buffer.poolSize) {
      this.pieces = [writer.toBuffer()];
    } else {
      this.pieces = writer.pieces();
      scratch = new Writer();
    }
  }

  private giveBack(): void {
    const { reservation } = this;
    this.reservation = null;
    reservation?.budget.give(reservation.bytes);
  }

  private finish(): void {
    // What a failed handler had already set going may still come back.
    if (this.failed) return;
    assert(!this.answered, 'a request was answered twice');
    this.answered = true;
    this.giveBack();
    this.connection.onAnswered(this);
  }
}
