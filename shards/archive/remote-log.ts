import { type Pieces, sliceOf } from '../../ipc/codec/pieces.js';
import * as batch from '../../ipc/records/batch.js';
import { BatchWalk } from '../../ipc/records/batch-walk.js';
import { asKafka, type KafkaOffset } from '../../storage/offsets.js';
import { firstAt, highestTime } from '../../storage/records/times.js';
import type { Downloads } from './downloads.js';
import type { Extent, Manifest } from './manifest.js';
import { walk } from './pages.js';
import type { EpochEnd, RemoteBatches, TimedOffset } from './remote-tier.js';
import type { Chunk, ObjectIndex } from './stored.js';

/** One read takes no further chunk that could bring it beyond this, so that it overdraws the budget for fetches by little. */
const MAX_READ_BYTES = 6 * 2 ** 20;
/** How often a sequential reader's way ahead is looked at, for each run of chunks that it reads. */
const LOOKS_PER_RUN = 4;

interface Located {
  readonly extent: Extent;
  readonly index: ObjectIndex;
  readonly chunk: Chunk;
}

/**
 * Queries on one manifest. Holding it is all the pinning that a reader needs: offsets, aborted transactions and
 * checksums come from objects that never change. They reject with a `StoreError` or `ObjectDamage`.
 */
export class RemoteLog {
  constructor(
    readonly manifest: Manifest,
    private readonly folder: string,
    private readonly downloads: Downloads,
  ) {}

  extents(from: number, matches?: (extent: Extent) => boolean): AsyncGenerator<Extent, void> {
    const load = (page: Extent): Promise<Extent[]> => this.downloads.page(this.folder, page);
    return walk(this.manifest.extents, load, Math.max(from, this.manifest.startOffset), matches);
  }

  /** The first object with batches that `matches` accepts. */
  async find(matches: (extent: Extent) => boolean): Promise<Extent | null> {
    for await (const extent of this.extents(0, matches)) if (extent.level === 0) return extent;
    return null;
  }

  /** Goes on into further chunks only while they are in memory, so that what is at hand waits for nothing. */
  async read(offset: KafkaOffset, maxBytes: number): Promise<RemoteBatches> {
    const first = await this.chunks(offset).next();
    if (first.done) return { pieces: [], bytes: 0, endOffset: this.manifest.endOffset, aborted: [] };
    const { extent, index, chunk } = first.value;
    const pieces: Buffer[] = [];
    let bytes = 0;
    let endOffset = offset;
    let source: Pieces | undefined = await this.downloads.chunk(this.folder, extent, chunk);
    for (let at = index.chunks.indexOf(chunk) + 1; source !== undefined; at++) {
      const walk: BatchWalk = new BatchWalk(source);
      let from = 0;
      while (walk.next()) {
        const batchEnd = asKafka(batch.endOffset(walk.buffer, walk.at));
        if (batchEnd <= offset) from += walk.size;
        else if (bytes > 0 && bytes + walk.size > maxBytes) break;
        else [bytes, endOffset] = [bytes + walk.size, batchEnd];
      }
      pieces.push(...sliceOf(source, from, walk.position));
      const next: Chunk | undefined = walk.size === 0 ? index.chunks[at] : undefined;
      const following: Chunk | undefined =
        next !== undefined && bytes + next.bytes <= MAX_READ_BYTES ? next : undefined;
      source = following && this.downloads.chunkAtHand(this.folder, extent, following);
    }
    const aborted = [...index.aborted, ...this.manifest.abandoned]
      .filter(({ firstOffset, lastOffset }) => firstOffset < endOffset && lastOffset >= offset)
      .sort((a, b) => a.firstOffset - b.firstOffset);
    return { pieces, bytes, endOffset, aborted };
  }

  /**
   * For a sequential reader at `offset`: starts on the next run of chunks once no more than one run is in hand. Resolves
   * to the offset from which it is worth calling again.
   */
  async readAhead(offset: KafkaOffset, onError: (error: unknown) => void): Promise<KafkaOffset> {
    const { downloads, folder } = this;
    const runLength = downloads.runLengthFor(folder);
    let inHand = 0;
    let againFrom = offset;
    for await (const { extent, index, chunk } of this.chunks(offset)) {
      if (!downloads.isNear(folder, extent, chunk)) {
        const at = index.chunks.indexOf(chunk);
        downloads.readAhead(folder, extent, index.chunks.slice(at, at + runLength), onError);
      }
      if (++inHand <= runLength / LOOKS_PER_RUN) againFrom = chunk.endOffset;
      if (inHand > runLength) break;
    }
    return againFrom;
  }

  async offsetForTime(timestamp: number, from: KafkaOffset): Promise<TimedOffset | null> {
    for await (const { extent, chunk } of this.chunks(from, timestamp)) {
      const found = await this.inspect(extent, chunk, (batches) => firstAt(batches, from, timestamp));
      if (found !== null) return { offset: found.offset, timestamp: found.timestamp, leaderEpoch: found.term };
    }
    return null;
  }

  async offsetOfMaxTime(from: KafkaOffset): Promise<TimedOffset | null> {
    let highest: number = batch.NO_TIMESTAMP;
    // Only what straddles `from` needs to be looked into.
    const straddles = (extent: Extent): boolean => {
      if (extent.baseOffset >= from) highest = Math.max(highest, extent.maxTimestamp);
      return extent.baseOffset < from;
    };
    for await (const extent of this.extents(from, straddles)) {
      if (extent.level > 0) continue;
      const { chunks } = await this.downloads.index(this.folder, extent);
      const [first, ...others] = chunks.filter(({ endOffset }) => endOffset > from);
      if (first === undefined) continue;
      highest = Math.max(highest, ...others.map(({ maxTimestamp }) => maxTimestamp));
      highest = Math.max(highest, await this.inspect(extent, first, (batches) => highestTime(batches, from)));
    }
    return this.offsetForTime(highest, from);
  }

  async endOfEpoch(epoch: number): Promise<EpochEnd> {
    const known = (found: number): number => (found < 0 ? epoch : found);
    const extent = await this.find(({ lastEpoch }) => lastEpoch > epoch);
    if (extent === null) return { epoch: known(this.manifest.extents.at(-1)?.lastEpoch ?? -1), endOffset: null };
    const { epochs, previousEpoch } = await this.downloads.index(this.folder, extent);
    if (previousEpoch > epoch) return { epoch, endOffset: extent.baseOffset };
    return {
      epoch: known(epochs.findLast((each) => each.epoch <= epoch)?.epoch ?? previousEpoch),
      endOffset: epochs.find((each) => each.epoch > epoch)?.startOffset ?? extent.endOffset,
    };
  }

  private async *chunks(from: KafkaOffset, timestamp = -Infinity): AsyncGenerator<Located, void> {
    const isWanted = (each: Extent): boolean => each.maxTimestamp >= timestamp && each.endPosition > each.basePosition;
    for await (const extent of this.extents(from, isWanted)) {
      if (extent.level > 0) continue;
      const index = await this.downloads.index(this.folder, extent);
      for (const chunk of index.chunks) {
        if (chunk.endOffset > from && chunk.maxTimestamp >= timestamp) yield { extent, index, chunk };
      }
    }
  }

  private async inspect<T>(extent: Extent, chunk: Chunk, look: (batches: Buffer) => T): Promise<T> {
    const { downloads, folder } = this;
    await downloads.searching.wait();
    const batches = Buffer.concat(await downloads.chunk(folder, extent, chunk));
    return downloads.searching.spend(() => look(batches));
  }
}
