/** One partition's part of a fetch, from the cache, the disk or the bucket. */

import { EMPTY } from '../../ipc/codec/bytes.js';
import type { Decoded } from '../../ipc/codec/schema.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { type PinnedBytes, pinForFetch } from '../../storage/cache/borrowed.js';
import { DamageError, type LogRead, type ReadRequest } from '../../storage/log/types.js';
import { asKafka, type KafkaOffset } from '../../storage/offsets.js';
import type { readRequest } from '../messages/partitions.js';
import type { Partition } from './partition.js';

type Request = Decoded<typeof readRequest>;
type Wanted = Request['partitions'][number];

/** Below this size, copying costs less than a pin and its release. */
const INLINE_BYTES = 2048;
const NONE: readonly never[] = [];

/** Its public fields are what the gateway gets. */
export class PartitionRead {
  errorCode = 0;
  highWatermark = -1;
  lastStableOffset = -1;
  logStartOffset = -1;
  preferredReadReplica = -1;
  isWatched = false;
  aborted: readonly { producerId: number; firstOffset: number }[] = NONE;
  inline: Buffer = EMPTY;
  ranges: readonly number[] = NONE;
  bytes = 0;
  /** What counts towards the fetch's minimum. As in Kafka, that is its whole limit if it had to leave batches behind. */
  countedBytes = 0;
  pinned: PinnedBytes | null = null;
  /** Where the visible log ended when the read began, or -1 if it had more than the read could take. */
  reachedEnd = -1;
  private changesBefore = -1;

  constructor(
    private readonly request: Request,
    private readonly wanted: Wanted,
    readonly partition: Partition | undefined,
  ) {}

  /** Returns a promise only if it has to wait. */
  run(roomBytes: number, atLeastOne: boolean): Promise<void> | undefined {
    const { partition, request, wanted } = this;
    if (partition === undefined) return this.fail(ErrorCode.notLeaderOrFollower);
    const { replica } = partition;
    const { log } = replica;
    const refusal = this.mayReadFromFollower(partition)
      ? partition.checkEpoch(wanted.currentLeaderEpoch)
      : partition.checkLeader(wanted.currentLeaderEpoch);
    if (refusal !== ErrorCode.none) return this.fail(refusal);

    const offset = asKafka(wanted.fetchOffset);
    if (offset < log.kafkaStart || offset > log.kafkaEnd) return this.refuseRange(partition);
    const end = partition.visibleEnd(request.committedOnly);
    this.highWatermark = log.kafkaCommitted;
    this.lastStableOffset = partition.lastStableOffset;
    this.logStartOffset = log.kafkaStart;
    this.reachedEnd = end;
    this.changesBefore = partition.changes;
    if (request.rack !== '') this.preferredReadReplica = this.nearerReplica(partition);
    const maxBytes = Math.min(roomBytes, wanted.partitionMaxBytes);
    if (offset >= end || this.preferredReadReplica >= 0 || (maxBytes <= 0 && !atLeastOne)) return undefined;
    return this.readFrom(partition, offset, end, Math.max(0, maxBytes), atLeastOne);
  }

  /** Not on a follower, which can lose its right to serve without a change to its log. */
  watchIfIdle(): void {
    const { partition, wanted } = this;
    if (partition?.changes !== this.changesBefore || !partition.replica.isLeader) return;
    if (wanted.fetchOffset !== this.highWatermark || this.errorCode !== ErrorCode.none) return;
    if (this.preferredReadReplica >= 0) return;
    partition.isWatched = true;
    this.isWatched = true;
  }

  release(): void {
    this.pinned?.release();
    this.pinned = null;
  }

  private readFrom(
    partition: Partition,
    offset: KafkaOffset,
    end: KafkaOffset,
    maxBytes: number,
    atLeastOne: boolean,
  ): Promise<void> | undefined {
    const { log } = partition.replica;
    if (offset < log.localStart) return this.readRemote(partition, offset, end, maxBytes, atLeastOne);
    const wish = { offset, end, maxBytes, atLeastOne, withAborted: this.request.committedOnly };
    const read = log.read(wish);
    if (!(read instanceof Promise)) return this.take(read, wish);
    return read.then(
      (result) => this.take(result, wish),
      (error) => {
        if (!(error instanceof DamageError)) throw error;
        this.fail(ErrorCode.kafkaStorageError);
      },
    );
  }

  private take(read: LogRead, { end, maxBytes, atLeastOne }: ReadRequest): undefined {
    this.bytes = read.bytes;
    // Without even its one batch, a read was stopped by the cache's budget, and is worth waiting to repeat.
    const isCutShort = read.next < end && (read.bytes > 0 || !atLeastOne);
    this.countedBytes = Math.max(read.bytes, isCutShort ? maxBytes : 0);
    this.aborted = read.aborted;
    if (read.bytes >= INLINE_BYTES) {
      this.ranges = read.ranges;
      this.pinned = read;
      return;
    }
    this.inline = Buffer.concat(read.buffers());
    read.release();
  }

  private async readRemote(
    partition: Partition,
    offset: KafkaOffset,
    end: KafkaOffset,
    maxBytes: number,
    atLeastOne: boolean,
  ): Promise<void> {
    const { replica, shard } = partition;
    const tier = shard.remoteTier(replica.group);
    const read = tier === null || offset >= tier.endOffset ? 'unavailable' : await tier.read(offset, maxBytes);
    if (!replica.isRunning) return this.fail(ErrorCode.notLeaderOrFollower);
    if (read === 'unavailable') {
      // Only retention across all tiers puts an offset out of range; the boundary between them never does.
      const isGone = offset < replica.log.kafkaStart;
      return isGone ? this.refuseRange(partition) : this.fail(ErrorCode.kafkaStorageError);
    }
    if (read.bytes === 0) {
      const next = read.endOffset;
      const goesOn = next > offset && next < end && next >= replica.log.kafkaStart;
      return goesOn ? this.readFrom(partition, next, end, maxBytes, atLeastOne) : undefined;
    }
    if (read.bytes > maxBytes && !atLeastOne) return;
    this.pinned = pinForFetch(shard.store.context.cache, read.pieces);
    if (this.pinned === null) return;
    this.ranges = this.pinned.ranges;
    this.bytes = read.bytes;
    this.countedBytes = Math.max(read.bytes, read.endOffset < end ? maxBytes : 0);
    if (this.request.committedOnly) this.aborted = read.aborted;
  }

  /** On this error a consumer jumps elsewhere, so a deposed leader or a lagging follower must never give it. */
  private async refuseRange(partition: Partition): Promise<void> {
    const { log } = partition.replica;
    const stillLeads = await partition.replica.confirmLeadership();
    const { fetchOffset } = this.wanted;
    const isOutside = fetchOffset < log.kafkaStart || fetchOffset > log.kafkaEnd;
    if (!stillLeads) this.fail(ErrorCode.notLeaderOrFollower);
    else this.fail(isOutside ? ErrorCode.offsetOutOfRange : ErrorCode.offsetNotAvailable);
  }

  private fail(errorCode: number): undefined {
    this.errorCode = errorCode;
    this.highWatermark = -1;
    this.lastStableOffset = -1;
    this.logStartOffset = -1;
  }

  private mayReadFromFollower({ replica, shard }: Partition): boolean {
    if (this.request.rack === '' || replica.raft.role !== 'follower' || replica.raft.leader === null) return false;
    const isInSync = shard.view.leadership(replica.group)?.inSync.includes(shard.nodeId) === true;
    return isInSync && !replica.raft.damaged && shard.profile.rack === this.request.rack;
  }

  private nearerReplica({ replica, shard }: Partition): number {
    const { rack } = this.request;
    if (!replica.isLeader || shard.profile.rack === rack) return -1;
    return replica.inSync.find((node) => shard.view.nodes.get(node)?.rack === rack) ?? -1;
  }
}
