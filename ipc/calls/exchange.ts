import { writeInt32 } from '../codec/bytes.js';
import { DecodeError, type Reader } from '../codec/reader.js';
import type { AnyType, Decoded, Encodable } from '../codec/schema.js';
import { Writer } from '../codec/writer.js';
import { Tickets } from '../tickets.js';
import type { Call, Notice } from './declare.js';
import type { Handlers } from './handlers.js';

/** The sending half of a ring or a peer link. */
export interface Outlet {
  /**
   * Copies the frame before it returns, and delivers frames in order, never within this call. One that `mayWait` can be
   * held for some milliseconds, to go with the next.
   */
  send(frame: Writer, mayWait?: boolean): void;
  /** Hands on now what would otherwise wait for the end of the turn. */
  publish?(): void;
  /** Bytes accepted and not yet handed on. */
  readonly backlogBytes: number;
}

interface Awaited {
  readonly reply: { read(reader: Reader): unknown };
  settle(reply: unknown): void;
}

/** A frame is an int32 id (or REPLY), an int32 sequence (or ONE_WAY), then the message. */
const REPLY = -1;
const ONE_WAY = 0;
const SEQUENCE_AT = 4;

const scratch = new Writer();

/** One end of a conversation with another thread or node: typed notices, requests and their replies. */
export class Exchange {
  private readonly awaited = new Tickets<Awaited>();
  private open = true;

  constructor(
    private readonly outlet: Outlet,
    private readonly handlers: Handlers,
  ) {}

  get isOpen(): boolean {
    return this.open;
  }

  get backlogBytes(): number {
    return this.outlet.backlogBytes;
  }

  tell<M extends AnyType>(notice: Notice<M>, message: Encodable<M>): void {
    notice.request.write(this.begin(notice.id, ONE_WAY), message);
    this.finish();
  }

  /** For a notice that is not worth waking the other side for. */
  tellAtLeisure<M extends AnyType>(notice: Notice<M>, message: Encodable<M>): void {
    notice.request.write(this.begin(notice.id, ONE_WAY), message);
    this.finish(true);
  }

  /**
   * `settle` gets null if the exchange closes first, and the outcome is then unknown. `records` fields of the reply
   * are valid only until it returns. The result is for `forget`.
   */
  request<Q extends AnyType, R extends AnyType>(
    call: Call<Q, R>,
    request: Encodable<Q>,
    settle: (reply: Decoded<R> | null) => void,
  ): number {
    if (!this.open) {
      queueMicrotask(() => settle(null));
      return ONE_WAY;
    }
    call.request.write(this.begin(call.id, ONE_WAY), request);
    // Only now, so that a request which cannot be encoded leaves nothing behind.
    const sequence = this.awaited.add({ reply: call.reply, settle });
    writeInt32(scratch.buffer, sequence, SEQUENCE_AT);
    this.finish();
    return sequence;
  }

  /** For a counterpart that lives as long as the caller, such as a thread of this process. Rejects on closing. */
  ask<Q extends AnyType, R extends AnyType>(call: Call<Q, R>, request: Encodable<Q>): Promise<Decoded<R>> {
    return new Promise((resolve, reject) =>
      this.request(call, request, (reply) => (reply === null ? reject(new ExchangeClosed(call.name)) : resolve(reply))),
    );
  }

  /** Lets the other side start on what has been sent, before this side turns to long work. */
  hurry(): void {
    this.outlet.publish?.();
  }

  /** Stops waiting for a reply. */
  forget(sequence: number): void {
    this.awaited.delete(sequence);
  }

  reply<Q extends AnyType, R extends AnyType>(call: Call<Q, R>, sequence: number, reply: Encodable<R>): void {
    call.reply.write(this.begin(REPLY, sequence), reply);
    this.finish();
  }

  /** Takes one incoming frame. Throws a DecodeError if it is malformed. */
  receive(frame: Reader): void {
    const id = frame.int32();
    const sequence = frame.int32();
    if (id === REPLY) {
      const awaited = this.awaited.get(sequence);
      if (awaited === undefined) return;
      const reply = awaited.reply.read(frame);
      this.awaited.delete(sequence);
      awaited.settle(reply);
      return;
    }
    const registration = this.handlers.find(id);
    if (registration === undefined) throw new DecodeError(`no message has the id ${id}`);
    registration.run(registration.declaration.request.read(frame), this, sequence);
  }

  /** Whatever is sent from now on is dropped. */
  close(): void {
    this.open = false;
    for (const { settle } of this.awaited.takeAll()) settle(null);
  }

  private begin(id: number, sequence: number): Writer {
    scratch.reset();
    scratch.int32(id);
    scratch.int32(sequence);
    return scratch;
  }

  private finish(mayWait = false): void {
    if (this.open) this.outlet.send(scratch, mayWait);
    scratch.reset();
  }
}

export class ExchangeClosed extends Error {
  constructor(callName: string) {
    super(`no reply to "${callName}": the other side has stopped`);
  }
}
