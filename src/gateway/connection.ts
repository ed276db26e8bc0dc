import type { Socket } from 'node:net';
import type { Timer } from '../../ipc/clock.js';
import { DecodeError, Reader } from '../../ipc/codec/reader.js';
import { noteGarbage } from '../../ipc/garbage.js';
import { type RequestHeader, readRequestHeader, skipRequestTags } from '../../ipc/kafka/header.js';
import { type Receiver, readInPlace } from '../../ipc/socket.js';
import type { Handler } from '../kafka/handler.js';
import { bareToken } from '../kafka/security/sasl.js';
import type { Meters } from '../security/quotas.js';
import type { Session } from '../security/session.js';
import type { Claim } from './budget.js';
import type { Hub } from './hub.js';
import { Inbox } from './inbox.js';
import {
  MAX_ELEMENTS,
  MAX_STRANGER_REQUEST_BYTES,
  MAX_UNSENT_BYTES,
  MIN_CHARGE_BYTES,
  SIZE_BYTES,
  WINDOW_BYTES,
} from './limits.js';
import { Outbox } from './outbox.js';
import { Request, type Reservation } from './request.js';

/** The size, the API key and the version. */
const PREFIX_BYTES = 8;
const SMALLEST_HEADER_BYTES = 10;
/** The first two bytes of a TLS handshake. */
const TLS_HELLO = 0x1603;

const NO_HEADER: RequestHeader = { apiKey: bareToken.api.key, version: 0, correlationId: 0, clientId: '' };

/** One client. Starts its requests in order, as far as the budgets and its own unread replies allow. */
export class Connection implements Receiver {
  readonly socket: Socket;
  readonly inbox: Inbox;
  readonly outbox: Outbox;
  isOpen = true;
  /** Whether the hub will call `service` at the end of this turn. */
  isScheduled = false;
  /** Nothing more starts, and the connection closes once its replies are out. */
  isFinishing = false;
  /** Whether the client has shut its side. What it sent before still runs, for the sake of `acks=0`. */
  hasEnded = false;
  /** Whether the next request waits for nothing but its own bytes. */
  awaitsBytes = true;
  reads = 0;
  requests = 0;
  /** Held for the request at the front of the inbox, or waited for. */
  reservation: Reservation | null = null;
  claim: (Claim & Reservation) | null = null;
  readonly meters: Meters = {};
  /** The start of the requests that are being started now. */
  pumpedAtMs = 0;
  private isReading = true;
  private hasSentLarge = false;
  private throttling: Timer | null = null;

  constructor(
    private readonly hub: Hub,
    accepted: Socket,
    readonly host: string,
    readonly session: Session,
  ) {
    this.inbox = new Inbox(hub.pool, hub.window);
    this.socket =
      'encrypted' in accepted
        ? accepted.on('data', (chunk: Buffer) => this.receive(noteGarbage(chunk), chunk.length))
        : readInPlace(accepted, this);
    this.outbox = new Outbox(this.socket, hub.senders, () => {
      if (this.inbox.length > 0 || this.outbox.unsentBytes > 0 || this.isFinishing) hub.schedule(this);
    });
    this.socket.on('error', (error) => {
      hub.broker.logger.debug({ client: host }, `A connection broke: ${error.message}`);
      this.close();
    });
    this.socket.on('end', () => {
      this.hasEnded = true;
      this.pump();
    });
    // Until then the socket may read into the inbox's memory.
    this.socket.on('close', () => this.inbox.clear());
    this.socket.resume();
  }

  space(): Buffer {
    return this.inbox.space();
  }

  receive(source: Buffer, length: number): void {
    if (!this.isOpen) return;
    this.reads++;
    this.inbox.add(source, length);
    this.pump();
  }

  /** Writes what this turn has gathered, and starts what it has unblocked. */
  service(): void {
    this.isScheduled = false;
    if (!this.isOpen) return;
    this.outbox.flush();
    if (this.isFinishing && this.outbox.isEmpty) this.close();
    else if (this.inbox.length > 0) this.pump();
  }

  onAnswered(request: Request): void {
    const { handler, startedMs, requestBytes, replyBytes } = request;
    this.hub.traffic.record(handler.api, this.hub.answeredAtMs(startedMs) - startedMs, requestBytes, replyBytes);
    const fault = request.closeReason ?? this.session.refusal;
    if (fault !== null) this.finish(fault);
    this.outbox.collect();
    this.hub.schedule(this);
  }

  /** Starts no request for a while. */
  throttle(delayMs: number): void {
    this.throttling?.cancel();
    this.throttling = this.hub.broker.clock.after(delayMs, () => {
      this.throttling = null;
      this.hub.schedule(this);
    });
  }

  /** Closes once the requests that have started are answered. A `fault` of the client is logged. */
  finish(fault?: string): void {
    if (this.isFinishing || !this.isOpen) return;
    if (fault !== undefined) this.hub.complain(this.host, fault);
    this.isFinishing = true;
    this.hub.schedule(this);
  }

  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.socket.destroy();
    this.throttling?.cancel();
    this.claim?.budget.cancel(this.claim);
    this.reservation?.budget.give(this.reservation.bytes);
    this.outbox.abandon();
    this.hub.forget(this);
  }

  private pump(): void {
    this.pumpedAtMs = this.hub.broker.clock.monotonic();
    const { inbox } = this;
    try {
      while (this.isOpen && !this.isFinishing && this.startNext());
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.finish(`its request is not acceptable: ${error.message}`);
    }
    if (this.hasEnded && this.awaitsBytes) this.finish();
    inbox.settle();

    // Reading on while a request waits shows when the client leaves, and spares two system calls for each wait.
    const wantsBytes = inbox.length < WINDOW_BYTES || inbox.isAssembling;
    if (wantsBytes === this.isReading) return;
    this.isReading = wantsBytes;
    if (wantsBytes) this.socket.resume();
    else this.socket.pause();
  }

  private startNext(): boolean {
    const { inbox, outbox } = this;
    this.awaitsBytes = inbox.length < SIZE_BYTES;
    // What the running request does to the session may decide how the next one is read.
    const running = outbox.oldest?.handler;
    if (this.awaitsBytes || running?.overlaps === false) return false;

    const frameBytes = SIZE_BYTES + this.checkedSize();
    const handler = this.findHandler();
    // A client that only announces a large request gets no memory for it.
    this.awaitsBytes = inbox.length < Math.min(frameBytes, WINDOW_BYTES);
    if (handler === null || this.awaitsBytes) return false;

    if (this.reservation === null) {
      const isBlocked = outbox.unsentBytes >= MAX_UNSENT_BYTES || this.throttling !== null;
      if (isBlocked || (running !== undefined && running !== handler)) return false;
      if (!this.isAdmitted(handler) || !this.reserve(handler, frameBytes)) return false;
    }
    this.awaitsBytes = inbox.length < frameBytes;
    if (!this.awaitsBytes) this.start(handler, frameBytes);
    else if (!inbox.isAssembling) inbox.expect(frameBytes);
    return !this.awaitsBytes;
  }

  private checkedSize(): number {
    const { inbox, session, hub } = this;
    const size = inbox.buffer.readInt32BE(inbox.start);
    const isTrusted = !session.isLoggingIn;
    const limit = isTrusted ? hub.maxRequestBytes : MAX_STRANGER_REQUEST_BYTES;
    if (size < (session.takesBareTokens ? 0 : SMALLEST_HEADER_BYTES))
      throw new DecodeError(`it has a size of ${size} bytes`);
    if (size <= limit) return size;
    if (size >>> 16 === TLS_HELLO) throw new DecodeError('it is a TLS handshake, and this port does not use TLS');
    throw new DecodeError(
      `its ${size} bytes exceed ${isTrusted ? 'socket.request.max.bytes' : 'the limit before a login'}, ${limit}`,
    );
  }

  /** Null until enough has arrived to tell. */
  private findHandler(): Handler | null {
    const { buffer, start, length } = this.inbox;
    if (this.session.takesBareTokens) return bareToken;
    if (length < PREFIX_BYTES) return null;
    return this.hub.router.find(buffer.readInt16BE(start + SIZE_BYTES), buffer.readInt16BE(start + SIZE_BYTES + 2));
  }

  private isAdmitted({ api }: Handler): boolean {
    const objection = this.session.objectTo(api.key);
    if (objection !== null) this.finish(`it sent ${api.name} although ${objection}`);
    return objection === null;
  }

  private reserve(handler: Handler, frameBytes: number): boolean {
    if (this.claim !== null) return false;
    const budget = this.hub.budgetFor(handler, frameBytes);
    if (budget === null) return true;
    const bytes = Math.max(frameBytes, MIN_CHARGE_BYTES);
    if (budget.tryTake(bytes)) {
      this.reservation = { budget, bytes };
      return true;
    }
    const granted = (): void => {
      this.reservation = this.claim;
      this.claim = null;
      this.hub.schedule(this);
    };
    this.claim = { budget, bytes, granted, sinceMs: this.hub.broker.clock.monotonic(), isProven: this.hasSentLarge };
    budget.wait(this.claim);
    return false;
  }

  private start(handler: Handler, frameBytes: number): void {
    const { inbox } = this;
    const reader = new Reader(inbox.buffer, inbox.start + SIZE_BYTES, inbox.start + frameBytes);
    reader.elementBudget = MAX_ELEMENTS;
    const header = handler === bareToken ? NO_HEADER : readRequestHeader(reader);
    skipRequestTags(reader, handler.api, header.version);
    const body = handler.api.requestCodec(header.version).read(reader);
    const request = new Request(this.hub.broker, this, handler, header, frameBytes, this.reservation);
    this.reservation = null;
    this.requests++;
    if (frameBytes > WINDOW_BYTES) this.hasSentLarge = true;
    inbox.consume(frameBytes);
    this.outbox.enqueue(request);
    try {
      handler.run(body, request);
    } catch (error) {
      request.fail(error);
    }
  }
}
