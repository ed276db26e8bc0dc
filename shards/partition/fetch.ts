/** A fetch's partitions on this shard: read them, and if that gives too little, wait for more and read again. */
import type { Timer } from '../../ipc/clock.js';
import type { Decoded } from '../../ipc/codec/schema.js';
import { Deadlines, type Expiring } from '../../ipc/deadlines.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { HurryRead, ReadBatches, ReleasePages, type readRequest } from '../messages/partitions.js';
import type { Shard } from '../runtime/shard.js';
import type { Watcher } from './partition.js';
import type { Partitions } from './partitions.js';
import { PartitionRead } from './read.js';

const WAIT_GRAIN_MS = 5;
/** A fetch that has data starts no further slow read after this long, so that it beats the client's timeout. */
const SLOW_READS_MS = 500;
/** The gateway sends such an answer while the shard reads the next. */
const LARGE_FETCH_BYTES = 256 << 10;

interface Fetches {
  readonly shard: Shard;
  readonly partitions: Partitions;
  readonly deadlines: Deadlines;
  readonly unanswered: Map<number, Fetch>;
  readonly pinned: Map<number, PartitionRead[]>;
}

export function serveFetches(shard: Shard, partitions: Partitions): void {
  const deadlines = new Deadlines(shard.clock, WAIT_GRAIN_MS);
  const fetches: Fetches = { shard, partitions, deadlines, unanswered: new Map(), pinned: new Map() };
  shard.onStop(() => deadlines.stop());
  shard.handlers.onRequest(ReadBatches, (request, from, sequence) => {
    const fetch = new Fetch(fetches, request, (reads, bytes) => {
      from.reply(ReadBatches, sequence, reads);
      if (bytes >= LARGE_FETCH_BYTES) from.hurry();
    });
    fetches.unanswered.set(request.id, fetch);
    fetch.read();
  });
  shard.handlers.onNotice(HurryRead, (id) => fetches.unanswered.get(id)?.expire());
  shard.handlers.onNotice(ReleasePages, (id) => {
    for (const read of fetches.pinned.get(id) ?? []) read.release();
    fetches.pinned.delete(id);
  });
}

class Fetch implements Watcher, Expiring {
  private reads: PartitionRead[] = [];
  private bytes = 0;
  private countedBytes = 0;
  private mayWait: boolean;
  private isWaiting = false;
  private deadline: Timer | null = null;
  private slowSinceMs = Infinity;

  constructor(
    private readonly fetches: Fetches,
    private readonly request: Decoded<typeof readRequest>,
    private readonly answer: (reads: PartitionRead[], bytes: number) => void,
  ) {
    this.mayWait = request.maxWaitMs > 0;
  }

  readonly read = (): void => {
    for (const { partition } of this.reads) partition?.watchers.delete(this);
    this.reads = [];
    this.bytes = 0;
    this.slowSinceMs = Infinity;
    this.readOn();
  };

  onGrowth(bytes: number, stableBytes: number): void {
    if (!this.isWaiting) return;
    this.countedBytes += this.request.committedOnly ? stableBytes : bytes;
    if (this.countedBytes >= this.request.minBytes) this.wake();
  }

  expire(): void {
    this.mayWait = false;
    if (this.isWaiting) this.wake();
  }

  /** At the end of the turn, so that one read takes all that a flush has committed. */
  private wake(): void {
    this.isWaiting = false;
    this.fetches.shard.clock.soon(this.read);
  }

  private readOn(): void {
    const { request, reads } = this;
    const { partitions, shard } = this.fetches;
    while (reads.length < request.partitions.length) {
      const wanted = request.partitions[reads.length] as (typeof request.partitions)[number];
      const read = new PartitionRead(request, wanted, partitions.get(wanted.group));
      reads.push(read);
      const isLate = this.slowSinceMs !== Infinity && shard.clock.monotonic() - this.slowSinceMs > SLOW_READS_MS;
      const slow = read.run(isLate ? 0 : request.maxBytes - this.bytes, this.bytes === 0);
      if (slow !== undefined) {
        this.slowSinceMs = Math.min(this.slowSinceMs, shard.clock.monotonic());
        void slow.then(() => {
          this.bytes += read.bytes;
          this.readOn();
        });
        return;
      }
      this.bytes += read.bytes;
    }
    const isUrgent = (read: PartitionRead): boolean =>
      read.errorCode !== ErrorCode.none || read.preferredReadReplica >= 0;
    this.countedBytes = reads.reduce((sum, { countedBytes }) => sum + countedBytes, 0);
    if (this.mayWait && this.countedBytes < request.minBytes && !reads.some(isUrgent)) this.wait();
    else this.finish();
  }

  private wait(): void {
    const { reads, request } = this;
    this.deadline ??= this.fetches.deadlines.add(this, request.maxWaitMs);
    this.isWaiting = true;
    for (const read of reads) {
      read.release();
      read.partition?.watchers.add(this);
    }
    // Nobody was watching while the slow reads ran.
    const hasGrown = ({ partition, reachedEnd }: PartitionRead): boolean =>
      partition?.visibleEnd(request.committedOnly) !== reachedEnd;
    if (this.slowSinceMs !== Infinity && reads.some(hasGrown)) this.wake();
  }

  private finish(): void {
    const { fetches, reads, request } = this;
    this.deadline?.cancel();
    fetches.unanswered.delete(request.id);
    if (request.watchesIdle) for (const read of reads) read.watchIfIdle();
    const pinned = reads.filter((read) => read.pinned !== null);
    if (pinned.length > 0) fetches.pinned.set(request.id, pinned);
    this.answer(reads, this.bytes);
  }
}
