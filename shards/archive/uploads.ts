import { UPLOADS_AT_ONCE } from '../../storage/sizes.js';
import { Archiver } from './archiver.js';
import type { Bucket } from './bucket.js';
import type { ArchiveEvents, PartitionArchive } from './partition-archive.js';
import { ObjectDamage } from './stored.js';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 8000;
const DAMAGE_PAUSE_MS = 30_000;

/** Takes the partitions that a shard leads through their archivers' rounds: a few at a time, and each in its turn. */
export class Uploads implements ArchiveEvents {
  readonly active = new Map<PartitionArchive, Archiver>();
  /** An archiver outlasts a tenure, so that one partition never has two rounds at once. */
  private readonly archivers = new WeakMap<PartitionArchive, Archiver>();
  private readonly queue = new Set<Archiver>();
  private readonly running = new Set<Archiver>();
  private readonly restingUntilMs = new WeakMap<Archiver, number>();
  private pauseMs = 0;
  private pausedUntilMs = 0;

  constructor(private readonly bucket: Bucket) {}

  onActive(archive: PartitionArchive, isActive: boolean): void {
    if (!isActive) {
      this.active.delete(archive);
      return;
    }
    const archiver = this.archivers.get(archive) ?? new Archiver(this.bucket, archive);
    this.archivers.set(archive, archiver);
    this.active.set(archive, archiver);
  }

  onFilled(archive: PartitionArchive): void {
    const archiver = this.active.get(archive);
    if (archiver !== undefined && this.offer(archiver)) this.bucket.shard.clock.soon(() => this.startRounds());
  }

  tick(): void {
    for (const archiver of this.active.values()) this.offer(archiver);
    this.startRounds();
  }

  private offer(archiver: Archiver): boolean {
    if (this.queue.has(archiver) || this.running.has(archiver) || !archiver.hasWork) return false;
    if (this.bucket.shard.clock.monotonic() < (this.restingUntilMs.get(archiver) ?? 0)) return false;
    this.queue.add(archiver);
    return true;
  }

  private startRounds(): void {
    const { shard } = this.bucket;
    if (shard.isStopping || shard.clock.monotonic() < this.pausedUntilMs) return;
    for (const archiver of this.queue) {
      if (this.running.size >= UPLOADS_AT_ONCE) return;
      this.queue.delete(archiver);
      if (this.active.has(archiver.archive)) void this.runRound(archiver);
    }
  }

  private async runRound(archiver: Archiver): Promise<void> {
    const { faults, shard } = this.bucket;
    this.running.add(archiver);
    const { manifest, replica } = archiver.archive;
    const { tenure } = replica;
    try {
      await archiver.runRound();
      this.pauseMs = 0;
    } catch (error) {
      const isDeposed = replica.tenure !== tenure;
      faults.reportUnlessExpired(error, replica, () => !isDeposed);
      const nowMs = shard.clock.monotonic();
      if (error instanceof ObjectDamage) this.restingUntilMs.set(archiver, nowMs + (isDeposed ? 0 : DAMAGE_PAUSE_MS));
      else if (nowMs >= this.pausedUntilMs) {
        this.pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(FIRST_PAUSE_MS, 2 * this.pauseMs));
        this.pausedUntilMs = nowMs + this.pauseMs;
      }
    }
    this.running.delete(archiver);
    // Only after progress, so that a round that can do nothing waits for the next tick.
    if (archiver.archive.manifest.revision > manifest.revision) this.offer(archiver);
    this.startRounds();
  }
}
