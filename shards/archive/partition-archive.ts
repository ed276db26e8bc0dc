import type { Entry } from '../../storage/log/entry.js';
import type { MachineOf } from '../machines/machine.js';
import type { Replica } from '../replica/replica.js';
import type { Service } from '../replica/service.js';
import type { Shard } from '../runtime/shard.js';
import type { Bucket } from './bucket.js';
import { partitionFolder } from './layout.js';
import { EMPTY_MANIFEST, type Manifest, manifestMachine } from './manifest.js';
import { originOf } from './origin.js';
import { Tier } from './tier.js';

export interface ArchiveEvents {
  /** The replica has begun or ceased to be a leader with something to do in the bucket. */
  onActive(archive: PartitionArchive, isActive: boolean): void;
  /** Enough has been committed to fill an object. */
  onFilled(archive: PartitionArchive): void;
}

/** The archive's part in one replica of a partition. Followers only keep the manifest, and evict by it. */
export class PartitionArchive implements Service {
  readonly machine: MachineOf<typeof manifestMachine>;
  /** Roughly what is committed and not yet in the bucket. Too low after a restart, and too high after expiry. */
  waitingBytes = 0;
  /** Since when that has been waiting. Followers keep track too, so that changes of leader cannot defer an upload. */
  waitingSinceMs: number | null = null;
  /** Without a bucket, records cost the archive nothing. */
  readonly onBatch: Service['onBatch'];
  private seenPosition = 0;
  private inherited = EMPTY_MANIFEST;

  constructor(
    private readonly shard: Shard,
    readonly replica: Replica,
    private readonly bucket: Bucket | null,
    private readonly events: ArchiveEvents,
  ) {
    this.machine = replica.machine(manifestMachine);
    if (bucket === null) return;
    this.onBatch = ({ bytes }) => {
      this.waitingBytes += bytes.length;
      this.waitingSinceMs ??= shard.clock.monotonic();
      if (this.waitingBytes >= shard.sizes.archive.objectBytes) events.onFilled(this);
    };
  }

  get folder(): string {
    const { topicId, partition } = this.replica.log.identity;
    return partitionFolder(topicId, partition);
  }

  /** A restored partition is read through the manifest that it came with, even before a leader has adopted that. */
  get manifest(): Manifest {
    const { manifest } = this.machine.state;
    return manifest.revision > 0 ? manifest : this.inherited;
  }

  get isEnabled(): boolean {
    return this.replica.partition?.topic.settings['remote.storage.enable'] === true;
  }

  onAssigned(): void {
    this.inherited = originOf(this.shard.view, this.replica.log.identity) ?? EMPTY_MANIFEST;
    this.review();
  }

  onLeadership(): void {
    this.review();
  }

  onRestored(): void {
    this.seenPosition = this.manifest.endPosition;
    this.review();
  }

  onCommand(entry: Entry): void {
    if (entry.type !== manifestMachine.id) return;
    const { endPosition, endOffset } = this.manifest;
    const isCaughtUp = endOffset >= this.replica.log.kafkaCommitted;
    const countedBytes = Math.max(0, this.waitingBytes - Math.max(0, endPosition - this.seenPosition));
    // Some of what was counted may have left the log without an upload.
    this.waitingBytes = Math.min(countedBytes, this.replica.log.bytesFrom(endOffset));
    if (isCaughtUp) this.waitingSinceMs = null;
    else if (endPosition > this.seenPosition) this.waitingSinceMs = this.shard.clock.monotonic();
    this.seenPosition = endPosition;
    this.review();
  }

  onClosed(): void {
    this.shard.tiers.delete(this.replica.group);
    this.events.onActive(this, false);
  }

  private review(): void {
    const { shard, replica, manifest } = this;
    if (!this.isEnabled && manifest.extents.length === 0) shard.tiers.delete(replica.group);
    else if (!shard.tiers.has(replica.group)) shard.tiers.set(replica.group, new Tier(this.bucket, this));
    // Once tiering is off there is still garbage to remove.
    this.events.onActive(this, replica.isLeader && (this.isEnabled || manifest.revision > 0));
  }
}
