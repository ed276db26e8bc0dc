import type { Socket } from 'node:net';
import { DecodeError } from '../../ipc/codec/reader.js';
import { readRequestHeader, skipRequestTags } from '../../ipc/kafka/header.js';
import { type Receiver, readInPlace } from '../../ipc/socket.js';
import type { Handler } from '../kafka/handler.js';
import type { Access } from '../security/access.js';
import type { Claim } from './budget.js';
import type { Hub } from './hub.js';
import { Inbox } from './inbox.js';
import { MAX_UNSENT_BYTES, MIN_CHARGE_BYTES, WINDOW_BYTES } from './limits.js';
import { Outbox } from './outbox.js';
import { Request, type Reservation } from './request.js';
import { RequestReader } from './request-reader.js';

const SIZE_BYTES = 4;
/** The size, the API key and the version. */
const PREFIX_BYTES = 8;
const SMALLEST_HEADER_BYTES = 10;

/** One client. Starts its requests in order, as far as the budgets and its own unread replies allow. */
export class Connection implements Receiver {
  readonly host: string;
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
  private isReading = true;

  constructor(
    private readonly hub: Hub,
    accepted: Socket,
    host: string,
    readonly access: Access,
  ) {
    this.host = host;
    this.inbox = new Inbox(hub.pool, hub.window);
    this.socket = readInPlace(accepted, this);
    this.outbox = new Outbox(this.socket, () => {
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
    request.reservation?.budget.give(request.reservation.bytes);
    if (request.closeReason !== null) this.finish(request.closeReason);
    this.outbox.collect();
    this.hub.schedule(this);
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
    this.claim?.budget.cancel(this.claim);
    this.reservation?.budget.give(this.reservation.bytes);
    this.inbox.clear();
    this.outbox.abandon();
    this.hub.forget(this);
  }

  private pump(): void {
    const { inbox } = this;
    try {
      while (this.isOpen && !this.isFinishing && this.startNext());
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.finish(`its request is malformed: ${error.message}`);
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
    this.awaitsBytes = true;
    if (inbox.length < SIZE_BYTES) return false;
    const frameBytes = SIZE_BYTES + this.checkedSize();
    if (inbox.length < PREFIX_BYTES) return false;
    const handler = this.hub.router.find(
      inbox.buffer.readInt16BE(inbox.start + SIZE_BYTES),
      inbox.buffer.readInt16BE(inbox.start + SIZE_BYTES + 2),
    );
    // A client that only announces a large request gets no memory for it.
    if (inbox.length < Math.min(frameBytes, WINDOW_BYTES)) return false;

    this.awaitsBytes = false;
    const running = outbox.oldest?.handler;
    if (running !== undefined && !(running === handler && handler.overlaps)) return false;
    if (outbox.unsentBytes >= MAX_UNSENT_BYTES || !this.reserve(handler, frameBytes)) return false;
    if (inbox.length < frameBytes) {
      this.awaitsBytes = true;
      if (!inbox.isAssembling) inbox.expect(frameBytes);
      return false;
    }
    this.start(handler, frameBytes);
    return true;
  }

  private checkedSize(): number {
    const size = this.inbox.buffer.readInt32BE(this.inbox.start);
    const limit = this.hub.maxRequestBytes;
    if (size < SMALLEST_HEADER_BYTES) throw new DecodeError(`it has a size of ${size} bytes`);
    if (size > limit) throw new DecodeError(`its ${size} bytes exceed socket.request.max.bytes, which is ${limit}`);
    return size;
  }

  private reserve(handler: Handler, frameBytes: number): boolean {
    if (this.reservation !== null) return true;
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
    this.claim = { budget, bytes, granted };
    budget.wait(this.claim);
    return false;
  }

  private start(handler: Handler, frameBytes: number): void {
    const { inbox } = this;
    const reader = new RequestReader(inbox.buffer, inbox.start + SIZE_BYTES, inbox.start + frameBytes);
    const header = readRequestHeader(reader);
    skipRequestTags(reader, handler.api, header.version);
    const body = handler.api.requestCodec(header.version).read(reader);
    const request = new Request(this.hub.broker, this, handler, header, frameBytes, this.reservation);
    this.reservation = null;
    this.requests++;
    inbox.consume(frameBytes);
    this.outbox.enqueue(request);
    try {
      handler.run(body, request);
    } catch (error) {
      request.fail(error);
    }
  }
}
