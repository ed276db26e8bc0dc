import { copyOf, EMPTY } from './bytes.js';
import { type Dialect, Generator } from './generate.js';
import { DecodeError, Reader } from './reader.js';
import type { AnyType, Type } from './schema.js';
import { Writer } from './writer.js';

function build<F>(parameters: string, body: string): F {
  const factory = new Function('EMPTY', 'copyOf', 'DecodeError', 'Writer', `return (${parameters}) => {${body}};`);
  return factory(EMPTY, copyOf, DecodeError, Writer);
}

/** A type's encoder and decoder in one dialect. Each is built on its first use. */
export class Codec<Out, In> {
  constructor(
    private readonly type: Type<Out, In>,
    private readonly dialect: Dialect,
  ) {}

  read = (reader: Reader): Out => {
    this.read = build('r', `let value; ${new Generator(this.dialect).read(this.type, 'value')} return value;`);
    return this.read(reader);
  };

  write = (writer: Writer, value: In): void => {
    this.write = build('w, value', new Generator(this.dialect).write(this.type, 'value'));
    this.write(writer, value);
  };

  encode(value: In): Buffer {
    const writer = new Writer();
    this.write(writer, value);
    return writer.toBuffer();
  }

  /** Throws a DecodeError unless `buffer` holds exactly one value. */
  decode(buffer: Buffer): Out {
    const reader = new Reader(buffer);
    const value = this.read(reader);
    if (reader.remaining > 0) throw new DecodeError(`${reader.remaining} bytes follow the message`);
    return value;
  }
}

export type CodecOf<T extends AnyType> = Codec<T['out'], T['in']>;

/** The newest format of stored structures and peer messages that this program reads and writes. */
export const FORMAT_VERSION = 1;

/** The codec for Millrace's own messages and stored structures. */
export function codec<Out, In>(type: Type<Out, In>, version = FORMAT_VERSION): Codec<Out, In> {
  return new Codec(type, { version, compact: true, tagged: false, shortStrings: false });
}

/** The codec for one version of a Kafka message. */
export function kafkaCodec<Out, In>(type: Type<Out, In>, version: number, flexible: boolean): Codec<Out, In> {
  return new Codec(type, { version, compact: flexible, tagged: flexible, shortStrings: true });
}
