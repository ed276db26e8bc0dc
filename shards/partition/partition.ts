import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { Compression, isControl, isTransactional } from '../../ipc/records/batch.js';
import type { Entry } from '../../storage/log/entry.js';
import { type KafkaOffset, later } from '../../storage/offsets.js';
import type { BatchRules } from '../../storage/records/validate.js';
import { PartitionStirred } from '../messages/partitions.js';
import type { Replica } from '../replica/replica.js';
import type { Service } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import type { Verification } from './admission.js';
import { producerMachine } from './producer-state.js';
import { Producers } from './producers.js';

/** A fetch that waits for this partition. */
export interface Watcher {
  /** `stableBytes` is what a `read_committed` consumer gains; Infinity if that is unknown. */
  onGrowth(bytes: number, stableBytes: number): void;
}

/** One replica of a partition, as producers and consumers meet it. */
export class Partition implements Service {
  readonly producers: Producers;
  readonly watchers = new Set<Watcher>();
  /** By producer: transactional batches that wait for their coordinator's word. */
  readonly verifications = new Map<number, Verification>();
  /** Null until the view has given the topic's settings. */
  rules: BatchRules | null = null;
  /** The codec that the topic's batches must have, or null if the producer chooses. */
  compression: number | null = null;
  /** When a write was last turned away for a passing reason, or might have been. */
  refusedAtMs = -Infinity;
  /** A write has timed out since the log last kept up. */
  hasTimedOut = false;
  /** Counts whatever could change the result of a read. */
  changes = 0;
  /** Whether the gateway is to hear of the next change. */
  isWatched = false;
  private wasUnstable = false;

  constructor(
    readonly shard: Shard,
    readonly replica: Replica,
    readonly onClose: () => void,
  ) {
    this.producers = new Producers(replica.machine(producerMachine), shard.clock);
  }

  get lastStableOffset(): KafkaOffset {
    const { log } = this.replica;
    return later(log.kafkaStart, this.producers.firstUnstable ?? log.kafkaCommitted);
  }

  visibleEnd(committedOnly: boolean): KafkaOffset {
    return committedOnly ? this.lastStableOffset : this.replica.log.kafkaCommitted;
  }

  /** The error for a request that needs the leader while this replica is not it, or takes no writes. */
  get notLeaderError(): number {
    const { raft, isLeader } = this.replica;
    const isOffline = raft.damaged && raft.membership.voters.length <= 1;
    return isOffline || (isLeader && raft.isHeldUp) ? ErrorCode.kafkaStorageError : ErrorCode.notLeaderOrFollower;
  }

  /** Checks the leader epoch that a client believes in; -1 means that it has none. */
  checkEpoch(epoch: number): number {
    if (epoch < 0 || epoch === this.replica.term) return ErrorCode.none;
    return epoch < this.replica.term ? ErrorCode.fencedLeaderEpoch : ErrorCode.unknownLeaderEpoch;
  }

  checkLeader(epoch: number): number {
    return this.checkEpoch(epoch) || (this.replica.isLeader ? ErrorCode.none : this.notLeaderError);
  }

  warm(depth: number): number {
    if (depth === 0) return this.changes;
    if (depth === 1) return this.replica.group + (this.rules?.maxBytes ?? 0);
    return this.replica.log.warm(depth - 2);
  }

  onAssigned(): void {
    const settings = this.replica.partition?.topic.settings;
    if (settings === undefined) return;
    if (this.rules === null) this.refusedAtMs = this.shard.clock.monotonic();
    const codec = settings['compression.type'];
    this.compression = codec === 'producer' ? null : Compression[codec === 'uncompressed' ? 'none' : codec];
    this.rules = {
      maxBytes: Math.min(settings['max.message.bytes'], this.shard.sizes.maxEntryBytes),
      needsKeys: settings['cleanup.policy'].includes('compact'),
      stampsAppendTime: settings['message.timestamp.type'] === 'LogAppendTime',
      maxBehindMs: settings['message.timestamp.before.max.ms'],
      maxAheadMs: settings['message.timestamp.after.max.ms'],
    };
  }

  onLeadership(): void {
    this.refusedAtMs = this.shard.clock.monotonic();
    this.producers.dropPending();
    this.notify(Infinity, Infinity);
  }

  onCommand(): void {
    this.stir();
  }

  onBatch({ bytes, offset, end }: Entry): void {
    this.stir();
    if (this.replica.isLeader) {
      this.shard.reporters.writtenRecords += end - offset;
      this.shard.reporters.writtenBytes += bytes.length;
    }
    this.producers.onApplied(bytes);
    const isUnstable = isTransactional(bytes) ? this.producers.hasOpenTransaction : this.wasUnstable;
    const endsTransaction = this.wasUnstable && isControl(bytes);
    this.wasUnstable = isUnstable;
    if (this.watchers.size > 0) this.notify(bytes.length, endsTransaction ? Infinity : isUnstable ? 0 : bytes.length);
  }

  onRestored(): void {
    this.wasUnstable = this.producers.hasOpenTransaction;
    this.notify(Infinity, Infinity);
  }

  onClosed(): void {
    this.onClose();
    this.notify(Infinity, Infinity);
  }

  private stir(): void {
    this.changes++;
    if (this.isWatched) this.shard.gateway.tell(PartitionStirred, this.replica.group);
    this.isWatched = false;
  }

  private notify(bytes: number, stableBytes: number): void {
    this.stir();
    for (const watcher of this.watchers) watcher.onGrowth(bytes, stableBytes);
  }
}
