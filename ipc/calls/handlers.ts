import assert from 'node:assert';
import type { Reader } from '../codec/reader.js';
import type { AnyType, Decoded, Encodable } from '../codec/schema.js';
import type { Call, Notice } from './declare.js';
import type { Exchange } from './exchange.js';

export interface Registration {
  readonly declaration: { id: number; name: string; request: { read(reader: Reader): unknown } };
  run(request: unknown, from: Exchange, sequence: number): void;
}

/** What one thread does with each message. `records` fields of a message are valid only until its handler returns. */
export class Handlers {
  private readonly byId = new Map<number, Registration>();

  onNotice<M extends AnyType>(notice: Notice<M>, handler: (message: Decoded<M>, from: Exchange) => void): void {
    this.register({ declaration: notice, run: handler });
  }

  /** The hot form, which needs no promise: the handler passes `sequence` to `from.reply`, now or later. */
  onRequest<Q extends AnyType, R extends AnyType>(
    call: Call<Q, R>,
    handler: (request: Decoded<Q>, from: Exchange, sequence: number) => void,
  ): void {
    this.register({ declaration: call, run: handler });
  }

  /** The plain form. A handler that throws has met a broken invariant, which stops the process. */
  onCall<Q extends AnyType, R extends AnyType>(
    call: Call<Q, R>,
    handler: (request: Decoded<Q>, from: Exchange) => Encodable<R> | Promise<Encodable<R>>,
  ): void {
    this.onRequest(call, async (request, from, sequence) => from.reply(call, sequence, await handler(request, from)));
  }

  find(id: number): Registration | undefined {
    return this.byId.get(id);
  }

  private register(registration: Registration): void {
    const { id, name } = registration.declaration;
    assert(!this.byId.has(id), `"${name}" has two handlers`);
    this.byId.set(id, registration);
  }
}
