/** Replicated key-value tables, for cluster-wide state that needs no index in the view itself. */
import { type Codec, codec } from '../codec/compile.js';
import type { Type } from '../codec/schema.js';
import type { ChangeOf } from './changes.js';

export class Table<Out, In = Out> {
  private readonly codec: Codec<Out, In>;
  private readonly decoded = new WeakMap<Buffer, Out>();

  constructor(
    readonly name: string,
    type: Type<Out, In>,
  ) {
    this.codec = codec(type);
  }

  put(key: string, value: In): ChangeOf<'row'> {
    return { kind: 'row', table: this.name, key, value: this.codec.encode(value) };
  }

  remove(key: string): ChangeOf<'row'> {
    return { kind: 'row', table: this.name, key, value: null };
  }

  decode(stored: Buffer): Out {
    const value = this.decoded.get(stored) ?? this.codec.decode(stored);
    this.decoded.set(stored, value);
    return value;
  }
}

/** `name` is stored with each row, so it never changes. Read with `view.row` and `view.rows`. */
export function table<Out, In>(name: string, type: Type<Out, In>): Table<Out, In> {
  return new Table(name, type);
}
