import { crc32c } from '@node-rs/crc32';
import { type Pieces, sliceOf } from '../../ipc/codec/pieces.js';
import * as batch from '../../ipc/records/batch.js';
import { BatchWalk } from '../../ipc/records/batch-walk.js';
import { checksumOf } from '../../storage/checksummed.js';
import { entryChecksum, PREFIX_BYTES } from '../../storage/log/entry.js';
import { asKafka, type KafkaOffset, later } from '../../storage/offsets.js';
import { joinChecksums } from './join-checksums.js';
import type { Command, Manifest } from './manifest.js';
import type { AbortedRange } from './remote-tier.js';
import { type Chunk, type ObjectIndex, storedIndex } from './stored.js';

/** Below this, summing a batch's bytes costs less than joining its checksum on. */
const JOINED_FROM_BYTES = 8192;

/** Gathers the batches that follow a manifest into one object, without copying them, and describes it. */
export class ObjectBuilder {
  endOffset: KafkaOffset;
  bytes = 0;
  private readonly chunks: Chunk[] = [];
  private readonly epochs: ObjectIndex['epochs'] = [];
  /** By the offset of the marker, since several reads may list the same one. */
  private readonly aborted = new Map<number, AbortedRange>();
  /** The first offset of each open transaction, by producer. */
  private readonly open: Map<number, KafkaOffset>;
  private highestProducerId = -1;
  private readonly body: Buffer[] = [];

  constructor(
    private readonly manifest: Manifest,
    private readonly chunkBytes: number,
  ) {
    this.endOffset = manifest.endOffset;
    this.open = new Map(manifest.openTransactions.map(({ producerId, firstOffset }) => [producerId, firstOffset]));
  }

  /** `pieces` together are whole batches, and all that the log holds below `endOffset`. */
  add(pieces: Pieces, endOffset: KafkaOffset, aborted: readonly AbortedRange[]): void {
    let chunk = this.chunks.at(-1);
    let summed = 0;
    const sumTo = (end: number): void => {
      if (chunk !== undefined) chunk.checksum = checksumOf(sliceOf(pieces, summed, end), chunk.checksum);
      summed = end;
    };
    for (const walk = new BatchWalk(pieces); walk.next();) {
      const { buffer, at, position, size } = walk;
      if (chunk === undefined || chunk.bytes + size > this.chunkBytes) {
        sumTo(position);
        chunk = { position: this.bytes, bytes: 0, endOffset, maxTimestamp: batch.NO_TIMESTAMP, checksum: 0 };
        this.chunks.push(chunk);
      }
      // A large batch brings the checksum of all but its first bytes, which saves a pass over them.
      if (size >= JOINED_FROM_BYTES) {
        sumTo(position + PREFIX_BYTES);
        chunk.checksum = joinChecksums(chunk.checksum, entryChecksum(buffer, at), size - PREFIX_BYTES);
        summed = position + size;
      }
      this.note(chunk, buffer, at);
    }
    sumTo(Infinity);
    for (const piece of pieces) this.body.push(piece);
    for (const range of aborted) this.aborted.set(range.lastOffset, range);
    this.endOffset = later(this.endOffset, endOffset);
  }

  finish(
    attempt: string,
    term: number,
    nowMs: number,
  ): { body: Pieces; checksum: number; command: Extract<Command, { kind: 'append' }> } {
    const { manifest, chunks, epochs, bytes: dataBytes } = this;
    const previousEpoch = manifest.extents.at(-1)?.lastEpoch ?? -1;
    const index = storedIndex.encode({ chunks, epochs, previousEpoch, aborted: [...this.aborted.values()] });
    const maxTimestamp = Math.max(batch.NO_TIMESTAMP, ...chunks.map((chunk) => chunk.maxTimestamp));
    const extent = {
      level: 0,
      revision: manifest.revision,
      attempt,
      baseOffset: manifest.endOffset,
      endOffset: this.endOffset,
      basePosition: manifest.endPosition,
      endPosition: manifest.endPosition + dataBytes,
      indexBytes: index.length,
      maxTimestamp,
      agesFromMs: maxTimestamp < 0 && dataBytes > 0 ? nowMs : maxTimestamp,
      lastEpoch: epochs.at(-1)?.epoch ?? previousEpoch,
    };
    const openTransactions = [...this.open].map(([producerId, firstOffset]) => ({ producerId, firstOffset }));
    const dataChecksum = chunks.reduce((sum, { checksum, bytes }) => joinChecksums(sum, checksum, bytes), 0);
    return {
      body: [...this.body, index],
      checksum: crc32c(index, dataChecksum),
      command: { kind: 'append', extent, term, highestProducerId: this.highestProducerId, openTransactions },
    };
  }

  private note(chunk: Chunk, buffer: Buffer, at: number): void {
    const baseOffset = asKafka(batch.baseOffset(buffer, at));
    const epoch = batch.leaderEpoch(buffer, at);
    if (epoch !== this.epochs.at(-1)?.epoch) this.epochs.push({ epoch, startOffset: baseOffset });

    const producerId = batch.producerId(buffer, at);
    this.highestProducerId = Math.max(this.highestProducerId, producerId);
    if (batch.isControl(buffer, at)) this.open.delete(producerId);
    else if (batch.isTransactional(buffer, at) && batch.recordCount(buffer, at) > 0 && !this.open.has(producerId)) {
      this.open.set(producerId, baseOffset);
    }

    const bytes = batch.batchBytes(buffer, at);
    this.bytes += bytes;
    chunk.bytes += bytes;
    chunk.endOffset = asKafka(batch.endOffset(buffer, at));
    chunk.maxTimestamp = Math.max(chunk.maxTimestamp, batch.maxTimestamp(buffer, at));
  }
}
