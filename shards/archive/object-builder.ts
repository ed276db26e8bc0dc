import { crc32c } from '@node-rs/crc32';
import { copyInto } from '../../ipc/codec/bytes.js';
import * as batch from '../../ipc/records/batch.js';
import { entryChecksum, PREFIX_BYTES } from '../../storage/log/entry.js';
import { asKafka, type KafkaOffset, later } from '../../storage/offsets.js';
import { joinChecksums } from './join-checksums.js';
import type { Command, Manifest } from './manifest.js';
import type { AbortedRange } from './remote-tier.js';
import { type Chunk, type ObjectIndex, storedIndex } from './stored.js';

/** Below this, summing a batch's bytes costs less than joining its checksum on. */
const JOINED_FROM_BYTES = 8192;

/** Gathers the batches that follow a manifest into one object, and describes it. */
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
  private summedBytes = 0;

  /** `buffer` is used for as long as the object fits in it. */
  constructor(
    private readonly manifest: Manifest,
    private buffer: Buffer,
    private readonly chunkBytes: number,
  ) {
    this.endOffset = manifest.endOffset;
    this.open = new Map(manifest.openTransactions.map(({ producerId, firstOffset }) => [producerId, firstOffset]));
  }

  /** `pieces` together are whole batches, and all that the log holds below `endOffset`. */
  add(pieces: readonly Buffer[], endOffset: KafkaOffset, aborted: readonly AbortedRange[]): void {
    const from = this.bytes;
    for (const piece of pieces) this.write(piece);
    for (let at = from; at < this.bytes; at += batch.batchBytes(this.buffer, at)) this.note(at);
    // A piece at a time, while it is in the processor's cache, and so that no turn of the loop takes long.
    this.sumTo(this.bytes);
    for (const range of aborted) this.aborted.set(range.lastOffset, range);
    this.endOffset = later(this.endOffset, endOffset);
  }

  finish(
    attempt: string,
    term: number,
    nowMs: number,
  ): { body: Buffer; checksum: number; command: Extract<Command, { kind: 'append' }> } {
    const { manifest, chunks, epochs, bytes: dataBytes } = this;
    const previousEpoch = manifest.extents.at(-1)?.lastEpoch ?? -1;
    const index = storedIndex.encode({ chunks, epochs, previousEpoch, aborted: [...this.aborted.values()] });
    this.write(index);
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
      body: this.buffer.subarray(0, this.bytes),
      checksum: crc32c(index, dataChecksum),
      command: { kind: 'append', extent, term, highestProducerId: this.highestProducerId, openTransactions },
    };
  }

  private write(piece: Buffer): void {
    if (this.bytes + piece.length > this.buffer.length) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil(1.5 * (this.bytes + piece.length)));
      this.buffer.copy(larger, 0, 0, this.bytes);
      this.buffer = larger;
    }
    copyInto(this.buffer, this.bytes, piece);
    this.bytes += piece.length;
  }

  /** Extends the last chunk's checksum to `end`. */
  private sumTo(end: number): void {
    const chunk = this.chunks.at(-1);
    if (chunk === undefined || end === this.summedBytes) return;
    chunk.checksum = crc32c(this.buffer.subarray(this.summedBytes, end), chunk.checksum);
    this.summedBytes = end;
  }

  /** A large batch brings the checksum of all but its first bytes, which saves a pass over them. */
  private sumBatch(chunk: Chunk, at: number, end: number): void {
    this.sumTo(at + PREFIX_BYTES);
    chunk.checksum = joinChecksums(chunk.checksum, entryChecksum(this.buffer, at), end - this.summedBytes);
    this.summedBytes = end;
  }

  private note(at: number): void {
    const { buffer } = this;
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
    let chunk = this.chunks.at(-1);
    if (chunk === undefined || chunk.bytes + bytes > this.chunkBytes) {
      this.sumTo(at);
      chunk = { position: at, bytes: 0, endOffset: baseOffset, maxTimestamp: batch.NO_TIMESTAMP, checksum: 0 };
      this.chunks.push(chunk);
    }
    if (bytes >= JOINED_FROM_BYTES) this.sumBatch(chunk, at, at + bytes);
    chunk.bytes += bytes;
    chunk.endOffset = asKafka(batch.endOffset(buffer, at));
    chunk.maxTimestamp = Math.max(chunk.maxTimestamp, batch.maxTimestamp(buffer, at));
  }
}
