/** Kafka's codecs. The libraries do the work; this file adds Kafka's framings and the bound on what they may produce. */
import { createRequire } from 'node:module';
import { gunzipSync, gzipSync, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { DecodeError, Reader } from '../codec/reader.js';
import { noteGarbage } from '../garbage.js';
import { Compression } from './batch.js';

/** The most that the records of one compressed batch may inflate to. */
export const MAX_INFLATED_BYTES = 64 * 1024 * 1024;

// The addons load on first use.
const require = createRequire(import.meta.url);
let snappyLibrary: typeof import('snappy') | undefined;
let lz4Library: typeof import('lz4-napi') | undefined;

function snappy(): typeof import('snappy') {
  snappyLibrary ??= require('snappy') as typeof import('snappy');
  return snappyLibrary;
}

function lz4(): typeof import('lz4-napi') {
  lz4Library ??= require('lz4-napi') as typeof import('lz4-napi');
  return lz4Library;
}

/** The Java client's framing of snappy: a magic, two version numbers, then blocks behind their lengths. */
const XERIAL_HEADER = Buffer.from([0x82, ...Buffer.from('SNAPPY'), 0, 0, 0, 0, 1, 0, 0, 0, 1]);
const XERIAL_MAGIC_BYTES = 8;
const XERIAL_BLOCK_BYTES = 32 * 1024;

function snappyBlocks(data: Buffer): Buffer[] {
  if (!data.subarray(0, XERIAL_MAGIC_BYTES).equals(XERIAL_HEADER.subarray(0, XERIAL_MAGIC_BYTES))) return [data];
  const reader = new Reader(data);
  const blocks: Buffer[] = [];
  reader.skip(XERIAL_HEADER.length);
  while (reader.remaining > 0) blocks.push(reader.view(reader.int32()));
  return blocks;
}

function inflateSnappy(data: Buffer): Buffer {
  const blocks = snappyBlocks(data);
  // A block begins with its inflated size, to which the library holds it.
  if (blocks.reduce((sum, block) => sum + new Reader(block).uvarint(), 0) > MAX_INFLATED_BYTES) {
    throw new RangeError('the declared size is too large');
  }
  const inflated = blocks.map((block) => snappy().uncompressSync(block, { asBuffer: true }) as Buffer);
  return inflated.length === 1 ? (inflated[0] as Buffer) : Buffer.concat(inflated);
}

/** Every client reads the framed form, whereas some take raw snappy for damage. */
function deflateSnappy(data: Buffer): Buffer {
  const pieces: Buffer[] = [XERIAL_HEADER];
  for (let at = 0; at < data.length; at += XERIAL_BLOCK_BYTES) {
    const block = snappy().compressSync(data.subarray(at, at + XERIAL_BLOCK_BYTES));
    const length = Buffer.allocUnsafe(4);
    length.writeInt32BE(block.length);
    pieces.push(length, block);
  }
  return Buffer.concat(pieces);
}

const LZ4_MAGIC = 0x04224d18;
const Lz4Flag = { independentBlocks: 0x20, blockChecksums: 0x10, contentSize: 0x08, contentChecksum: 0x04 } as const;
const LZ4_BEST_RATIO = 255;

/** The library takes no limit, so the frame's block headers are added up first. */
function inflateLz4(data: Buffer): Buffer {
  const reader = new Reader(data);
  if (reader.uint32() !== LZ4_MAGIC) throw new RangeError('this is not an LZ4 frame');
  const flags = reader.int8();
  if (!(flags & Lz4Flag.independentBlocks)) throw new RangeError('Java consumers cannot read linked blocks');
  const maxBlockBytes = 1 << (8 + 2 * ((reader.int8() >> 4) & 7));
  reader.skip(flags & Lz4Flag.contentSize ? 9 : 1);

  let boundBytes = 0;
  let wasEmpty = false;
  for (let header = data.readUInt32LE(reader.skip(4)); header !== 0; header = data.readUInt32LE(reader.skip(4))) {
    const blockBytes = header & 0x7fffffff;
    const isStored = blockBytes !== header;
    // The library stops at an empty block, and consumers do not.
    if (wasEmpty) throw new RangeError('a block follows an empty one');
    wasEmpty = blockBytes === (isStored ? 0 : 1);
    boundBytes += isStored ? blockBytes : Math.min(maxBlockBytes, blockBytes * LZ4_BEST_RATIO);
    reader.skip(blockBytes + (flags & Lz4Flag.blockChecksums ? 4 : 0));
  }
  if (reader.remaining !== (flags & Lz4Flag.contentChecksum ? 4 : 0)) throw new RangeError('the frame ends wrongly');
  if (boundBytes > MAX_INFLATED_BYTES) throw new RangeError('the blocks are too many');
  return lz4().decompressFrameSync(data);
}

interface BlockCodec {
  readonly name: string;
  inflate(data: Buffer): Buffer;
  deflate(data: Buffer): Buffer;
}

const codecs: Readonly<Record<number, BlockCodec>> = {
  [Compression.gzip]: {
    name: 'gzip',
    inflate: (data) => gunzipSync(data, { maxOutputLength: MAX_INFLATED_BYTES }),
    deflate: (data) => gzipSync(data),
  },
  [Compression.snappy]: { name: 'snappy', inflate: inflateSnappy, deflate: deflateSnappy },
  [Compression.lz4]: { name: 'lz4', inflate: inflateLz4, deflate: (data) => lz4().compressFrameSync(data) },
  [Compression.zstd]: {
    name: 'zstd',
    inflate: (data) => zstdDecompressSync(data, { maxOutputLength: MAX_INFLATED_BYTES, rejectGarbageAfterEnd: true }),
    deflate: (data) => zstdCompressSync(data),
  },
};

function codecOf(compression: number): BlockCodec {
  const codec = codecs[compression];
  if (codec === undefined) throw new DecodeError(`no codec has the number ${compression}`);
  return codec;
}

/** Throws a DecodeError if `data` is damaged or inflates past MAX_INFLATED_BYTES. */
export function inflate(compression: number, data: Buffer): Buffer {
  const codec = codecOf(compression);
  try {
    return noteGarbage(codec.inflate(data));
  } catch (cause) {
    const problem = `is damaged or inflates past ${MAX_INFLATED_BYTES} bytes`;
    throw new DecodeError(`the ${codec.name} data ${problem}: ${(cause as Error).message}`, { cause });
  }
}

export function deflate(compression: number, data: Buffer): Buffer {
  return compression === Compression.none ? data : codecOf(compression).deflate(data);
}
