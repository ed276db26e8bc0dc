/** Declarations of what threads and nodes say to each other. The same ones serve rings and peer links. */
import assert from 'node:assert';
import { type CodecOf, codec } from '../codec/compile.js';
import type { AnyType } from '../codec/schema.js';

/** A one-way message. */
export interface Notice<Message extends AnyType = AnyType> {
  readonly name: string;
  readonly id: number;
  readonly request: CodecOf<Message>;
}

/** A message that gets exactly one reply. */
export interface Call<Request extends AnyType = AnyType, Reply extends AnyType = AnyType> extends Notice<Request> {
  readonly reply: CodecOf<Reply>;
}

const names = new Map<number, string>();

/** The id on the wire follows from the name, so that declarations need no central list. */
function idOf(name: string): number {
  let id = 0;
  for (const character of name) id = (id * 131 + character.charCodeAt(0)) % 0x3ffffffb;
  assert(!names.has(id), `"${name}" has the id of "${names.get(id)}"`);
  names.set(id, name);
  return id;
}

export function notice<Message extends AnyType>(name: string, message: Message): Notice<Message> {
  return { name, id: idOf(name), request: codec(message) };
}

export function call<Request extends AnyType, Reply extends AnyType>(
  name: string,
  request: Request,
  reply: Reply,
): Call<Request, Reply> {
  return { ...notice(name, request), reply: codec(reply) };
}
