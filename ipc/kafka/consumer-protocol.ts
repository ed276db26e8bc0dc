/** What consumers of the classic protocol put inside the opaque bytes of JoinGroup and SyncGroup. */
import { kafkaCodec } from '../codec/compile.js';
import { DecodeError, Reader } from '../codec/reader.js';
import { type AnyType, bytes, type Decoded, type Encodable, string, struct } from '../codec/schema.js';
import { Writer } from '../codec/writer.js';
import { int32s, list, maybeInt32, strings } from './fields.js';

export const CONSUMER_PROTOCOL_TYPE = 'consumer';
const NEWEST_VERSION = 3;
const MAX_ELEMENTS = 1_000_000;

/** A message behind an int16 version. Later versions only append fields, so any can be read as the newest known. */
class Embedded<T extends AnyType> {
  private readonly codecs;

  constructor(readonly type: T) {
    this.codecs = Array.from({ length: NEWEST_VERSION + 1 }, (_, version) => kafkaCodec(type, version, false));
  }

  /** Null if the bytes are something else: a group's members may agree on any format. */
  parse(source: Buffer): (Decoded<T> & { version: number }) | null {
    const reader = new Reader(source);
    reader.elementBudget = MAX_ELEMENTS;
    try {
      const version = Math.min(reader.int16(), NEWEST_VERSION);
      const codec = this.codecs[version];
      return codec === undefined ? null : Object.assign(codec.read(reader) as Decoded<T> & object, { version });
    } catch (error) {
      if (error instanceof DecodeError) return null;
      throw error;
    }
  }

  encode(value: Encodable<T>, version = NEWEST_VERSION): Buffer {
    const codec = this.codecs[version];
    if (codec === undefined) throw new RangeError(`the consumer protocol has no version ${version}`);
    const writer = new Writer();
    writer.int16(version);
    codec.write(writer, value);
    return writer.toBuffer();
  }
}

const partitionsByTopic = list({ topic: string, partitions: int32s });

export const ConsumerProtocolSubscription = new Embedded(
  struct({
    topics: strings,
    userData: bytes.nullable(),
    ownedPartitions: partitionsByTopic.since(1),
    generationId: maybeInt32.since(2),
    rackId: string.nullable().since(3),
  }),
);

export const ConsumerProtocolAssignment = new Embedded(
  struct({ assignedPartitions: partitionsByTopic, userData: bytes.nullable() }),
);
