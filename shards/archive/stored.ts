/** How structures are stored in the bucket: a format version, a checksum, then the message. */
import { crc32c } from '@node-rs/crc32';
import { type Codec, codec, FORMAT_VERSION } from '../../ipc/codec/compile.js';
import { DecodeError } from '../../ipc/codec/reader.js';
import { array, type Decoded, int32, int64, struct, type Type, uint32 } from '../../ipc/codec/schema.js';
import { kafkaOffset } from '../../storage/offsets.js';
import { AbortedRangeType, ExtentType, ManifestType } from './manifest.js';

const HEADER_BYTES = 6;

/** An object that is needed is missing, or is not what was written. */
export class ObjectDamage extends Error {
  override readonly name = 'ObjectDamage';

  constructor(
    readonly key: string,
    problem: string,
  ) {
    super(`The tiered object ${key} ${problem}`);
  }
}

export function checked(key: string, bytes: Buffer | null, checksum: number): Buffer {
  if (bytes === null) throw new ObjectDamage(key, 'is missing');
  if (crc32c(bytes) !== checksum) throw new ObjectDamage(key, 'is damaged');
  return bytes;
}

export class Stored<Out, In> {
  private readonly codec: Codec<Out, In>;

  constructor(type: Type<Out, In>) {
    this.codec = codec(type);
  }

  encode(value: In): Buffer {
    const bytes = Buffer.concat([Buffer.alloc(HEADER_BYTES), this.codec.encode(value)]);
    bytes.writeUInt16BE(FORMAT_VERSION, 4);
    bytes.writeUInt32BE(crc32c(bytes.subarray(4)));
    return bytes;
  }

  /** Throws `ObjectDamage`, whatever the bytes. */
  decode(key: string, bytes: Buffer | null): Out {
    if (bytes === null) throw new ObjectDamage(key, 'is missing');
    if (bytes.length < HEADER_BYTES) throw new ObjectDamage(key, 'is cut short');
    checked(key, bytes.subarray(4), bytes.readUInt32BE(0));
    const version = bytes.readUInt16BE(4);
    if (version > FORMAT_VERSION) throw new ObjectDamage(key, `has format ${version}, which needs a newer Millrace`);
    try {
      return this.codec.decode(bytes.subarray(HEADER_BYTES));
    } catch (error) {
      throw error instanceof DecodeError ? new ObjectDamage(key, `is malformed (${error.message})`) : error;
    }
  }
}

/** Whole batches: the unit of download, of caching and of checking. */
const ChunkType = struct({
  position: int32,
  bytes: int32,
  endOffset: kafkaOffset,
  maxTimestamp: int64,
  checksum: uint32,
});
export type Chunk = Decoded<typeof ChunkType>;

const IndexType = struct({
  chunks: array(ChunkType),
  /** The first batch of each leader epoch in the object. */
  epochs: array(struct({ epoch: int32, startOffset: kafkaOffset })),
  /** The highest epoch in earlier objects, or -1. */
  previousEpoch: int32,
  /** All that overlap the object, wherever their markers are. */
  aborted: array(AbortedRangeType),
});
export type ObjectIndex = Decoded<typeof IndexType>;

export const storedIndex = new Stored(IndexType);
export const storedPage = new Stored(array(ExtentType));
export const storedManifest = new Stored(ManifestType);
