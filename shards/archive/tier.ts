import { StoreError } from '../../storage/objects/object-store.js';
import type { KafkaOffset } from '../../storage/offsets.js';
import type { Replica } from '../replica/replica.js';
import type { Bucket } from './bucket.js';
import type { Manifest } from './manifest.js';
import { RemoteLog } from './remote-log.js';
import type { EpochEnd, RemoteBatches, RemoteTier, TimedOffset, Unavailable } from './remote-tier.js';

/** A slow store must not hold up the local partitions of the same fetch. The download goes on, for the retry. */
const READ_DEADLINE_MS = 5000;
const IMPATIENT_MS = READ_DEADLINE_MS + 1000;
/** How many readers of one partition can be recognised as sequential at a time. */
const MAX_STREAMS = 8;

interface Stream {
  /** Where its last read ended. */
  offset: KafkaOffset;
  readsAheadFrom: KafkaOffset;
}

/** Serves clients from whichever manifest is current when they ask. */
export class Tier implements RemoteTier {
  /** Most recent first. */
  private streams: Stream[] = [];

  /** Without a bucket, on a node that lacks --tiered-storage, it still keeps local data from being evicted. */
  constructor(
    private readonly bucket: Bucket | null,
    private readonly archive: { readonly manifest: Manifest; readonly folder: string; readonly replica: Replica },
  ) {}

  get startOffset(): KafkaOffset {
    return this.archive.manifest.startOffset;
  }

  get endOffset(): KafkaOffset {
    return this.archive.manifest.endOffset;
  }

  get bytes(): number {
    const { endPosition, startPosition } = this.archive.manifest;
    return endPosition - startPosition;
  }

  read(offset: KafkaOffset, maxBytes: number): Promise<RemoteBatches | Unavailable> {
    return this.query(async (remote, { downloads, shard }, report) => {
      downloads.counts.reads++;
      const batches = await remote.read(offset, maxBytes);
      const known = this.streams.find((stream) => stream.offset === offset);
      const stream = known ?? { offset, readsAheadFrom: offset };
      stream.offset = batches.endOffset;
      this.streams = [stream, ...this.streams.filter((other) => other !== stream)].slice(0, MAX_STREAMS);
      const readAhead = async (): Promise<void> => {
        stream.readsAheadFrom = await remote.readAhead(batches.endOffset, report);
      };
      // Once the answer is on its way.
      if (known && stream.offset >= stream.readsAheadFrom) shard.clock.soon(() => readAhead().catch(report));
      return batches;
    });
  }

  offsetForTime(timestamp: number, from: KafkaOffset): Promise<TimedOffset | null | Unavailable> {
    return this.query((remote) => remote.offsetForTime(timestamp, from));
  }

  offsetOfMaxTime(from: KafkaOffset): Promise<TimedOffset | null | Unavailable> {
    return this.query((remote) => remote.offsetOfMaxTime(from));
  }

  endOfEpoch(epoch: number): Promise<EpochEnd | Unavailable> {
    return this.query((remote) => remote.endOfEpoch(epoch));
  }

  private async query<T>(
    ask: (remote: RemoteLog, bucket: Bucket, report: (error: unknown) => Unavailable) => Promise<T>,
  ): Promise<T | Unavailable> {
    const { bucket, archive } = this;
    if (bucket === null) return 'unavailable';
    const { manifest, replica } = archive;
    const leader = replica.isLeader ? replica : null;
    const { downloads, faults, store } = bucket;
    const { clock } = bucket.shard;
    const report = (error: unknown): Unavailable => {
      if (error instanceof StoreError) downloads.lastFailureMs = clock.monotonic();
      faults.reportUnlessExpired(error, leader, () => manifest.startOffset === this.startOffset);
      return 'unavailable';
    };
    const slow = (): StoreError =>
      new StoreError('unavailable', `A read from ${store.url} took over ${READ_DEADLINE_MS / 1000} s.`);
    return new Promise((resolve, reject) => {
      const overdue = clock.after(READ_DEADLINE_MS, () => resolve(report(slow())));
      // While the store is failing, only what is in memory is served. Otherwise each partition of a fetch would take its
      // turn at failing, and the local ones among them would starve.
      if (clock.monotonic() - downloads.lastFailureMs < IMPATIENT_MS) clock.soon(() => resolve('unavailable'));
      ask(new RemoteLog(manifest, archive.folder, downloads), bucket, report)
        .catch(report)
        .then(resolve, reject)
        .finally(() => overdue.cancel());
    });
  }
}
