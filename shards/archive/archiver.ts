import { nextTurn } from '../../ipc/clock.js';
import type { Partition } from '../../ipc/cluster/view.js';
import type { TopicSettings } from '../../ipc/settings/topic.js';
import { DamageError, type LogRead } from '../../storage/log/types.js';
import { later } from '../../storage/offsets.js';
import { raiseStart } from '../lifecycle/log-start.js';
import type { Tenure, Token } from '../machines/machine.js';
import { lastStableOffset } from '../partition/partitions.js';
import { type Bucket, putOwned } from './bucket.js';
import { retainedFrom } from './expiry.js';
import { extentKey, manifestFolder, newAttempt, padded } from './layout.js';
import type { Command, Manifest } from './manifest.js';
import { ObjectBuilder } from './object-builder.js';
import { buildPage, extentsToSpill } from './pages.js';
import type { PartitionArchive } from './partition-archive.js';
import { RemoteLog } from './remote-log.js';
import { sweep } from './scrubber.js';
import { publish } from './series.js';
import { storedManifest } from './stored.js';

/**
 * Moves one partition's data to the bucket while this replica leads it. Each round syncs, decides on one command,
 * uploads what that needs, proposes it fenced, and then puts the new manifest in the bucket. A round that is cut short
 * anywhere leaves at most an orphan, and the next one starts from whatever was committed.
 */
export class Archiver {
  /** The newest manifest that is known to be in the bucket. */
  published: Manifest | null = null;
  private publishedIn: Tenure | null = null;
  private sweptBelow = 0;
  private expiryDueMs = 0;

  constructor(
    private readonly bucket: Bucket,
    readonly archive: PartitionArchive,
  ) {}

  /** Cheap enough to ask of every partition every second. */
  get hasWork(): boolean {
    const { manifest, replica, machine } = this.archive;
    if (!replica.serving || replica.partition === null) return false;
    const isUnpublished = manifest.revision > (this.published?.revision ?? 0);
    if (isUnpublished || manifest.revision > machine.state.manifest.revision || this.garbageBelow > this.sweptBelow)
      return true;
    if (this.isTurnedOff) return manifest.endOffset > 0 || this.hasHole;
    return this.isUploadDue || this.isExpiryDue || this.hasHole || replica.log.kafkaStart > manifest.startOffset;
  }

  /**
   * Uploaded, but in no manifest that is known to be in the bucket, so a restore may miss it. A new leader knows of none
   * until its first round, so it counts one object at most, and not its whole history.
   */
  get unpublishedBytes(): number {
    const bytes = this.archive.manifest.endPosition - (this.published?.endPosition ?? 0);
    return Math.min(Math.max(0, bytes), this.bucket.shard.sizes.archive.objectBytes);
  }

  /** Rejects with a fault of the store. */
  async runRound(): Promise<void> {
    const { machine, replica } = this.archive;
    const token = await machine.sync();
    if (token === null) return;
    const { manifest } = this.archive;
    if (this.hasHole) await raiseStart(replica, replica.log.localStart);
    if (this.isExpiryDue) await this.expire(manifest);

    const command = await this.decide(manifest, token);
    if (command !== null) {
      const { status } = await machine.propose(token, [command], { fenced: true });
      if (status === 'concurrent_modification' || status === 'inconsistent_update') this.bucket.counts.lostRaces++;
      if (status !== 'applied') return;
    }
    await this.publish(token.tenure);
    await this.removeExpired();
  }

  private get settings(): TopicSettings {
    return (this.archive.replica.partition as Partition).topic.settings;
  }

  /** Asking for both keeps a leader whose view has yet to hear that tiering is on from deleting anything. */
  private get isTurnedOff(): boolean {
    return !this.archive.isEnabled && this.settings['remote.log.delete.on.disable'];
  }

  /** What is in neither tier: this replica let it expire before tiering was on, or evicted it before it was off. */
  private get hasHole(): boolean {
    const { kafkaStart, localStart } = this.archive.replica.log;
    return localStart > later(kafkaStart, this.archive.manifest.endOffset);
  }

  private get isExpiryDue(): boolean {
    return this.archive.manifest.extents.length > 0 && this.bucket.shard.clock.monotonic() >= this.expiryDueMs;
  }

  private get isUploadDue(): boolean {
    const { shard } = this.bucket;
    const { manifest, replica, waitingBytes, waitingSinceMs, isEnabled } = this.archive;
    if (!isEnabled || this.settings['remote.log.copy.disable']) return false;
    const stable = lastStableOffset(shard, replica);
    if (stable <= manifest.endOffset) return false;
    const waitedMs = shard.clock.monotonic() - (waitingSinceMs ?? -Infinity);
    return (
      waitingBytes >= shard.sizes.archive.objectBytes ||
      replica.log.sealedEnd > manifest.endOffset ||
      waitedMs >= shard.settings['remote.log.manager.task.interval.ms']
    );
  }

  private get garbageBelow(): number {
    const { published } = this;
    if (published === null) return 0;
    return published.extents.length === 0 ? Infinity : published.startOffset;
  }

  private remote(manifest: Manifest): RemoteLog {
    return new RemoteLog(manifest, this.archive.folder, this.bucket.downloads);
  }

  private async expire(manifest: Manifest): Promise<void> {
    const { clock, settings } = this.bucket.shard;
    const { replica, waitingBytes } = this.archive;
    const { segments, kafkaStart } = replica.log;
    // Too high a figure deletes records that should be kept. The count may have some that expired, and segments have commands.
    const unarchived = segments.filter(({ base }) => base.kafka >= later(manifest.endOffset, kafkaStart));
    const unarchivedBytes = Math.min(
      waitingBytes,
      unarchived.reduce((sum, { size }) => sum + size, 0),
    );
    // First, so that a page that cannot be read does not keep later rounds from uploading.
    this.expiryDueMs = clock.monotonic() + settings['log.retention.check.interval.ms'];
    const start = await retainedFrom(this.remote(manifest), this.settings, clock.now(), unarchivedBytes);
    if (start > replica.log.kafkaStart) await raiseStart(replica, start);
  }

  private async decide(manifest: Manifest, token: Token): Promise<Command | null> {
    const { machine, replica } = this.archive;
    if (manifest.revision > machine.state.manifest.revision) return { kind: 'adopt', manifest };
    if (this.isTurnedOff) return manifest.endOffset > 0 ? { kind: 'clear' } : null;

    const startOffset = replica.log.kafkaStart;
    if (startOffset > manifest.startOffset) {
      const first = await this.remote(manifest).find(({ endOffset }) => endOffset > startOffset);
      return { kind: 'trim', startOffset, startPosition: first?.basePosition ?? manifest.endPosition };
    }
    const spilled = extentsToSpill(manifest, this.bucket.shard.sizes.archive.fanOut);
    if (spilled !== null) {
      const { body, command } = buildPage(manifest, spilled, newAttempt(this.bucket.shard.random));
      await putOwned(this.bucket, extentKey(this.archive.folder, command.page), body);
      return command;
    }
    return this.isUploadDue ? this.upload(manifest, token) : null;
  }

  /** The object is sent straight from the pages of the log, which stay pinned until the store has answered. */
  private async upload(manifest: Manifest, token: Token): Promise<Command | null> {
    const { shard, ownership } = this.bucket;
    const { clock, random } = shard;
    await ownership.confirm();
    const reads: LogRead[] = [];
    try {
      const builder = await this.gather(manifest, token, reads);
      if (builder === null || builder.endOffset === manifest.endOffset) return null;
      const { body, checksum, command } = builder.finish(newAttempt(random), token.tenure.term, clock.now());
      await putOwned(this.bucket, extentKey(this.archive.folder, command.extent), body, checksum);
      return command;
    } finally {
      for (const read of reads) read.release();
    }
  }

  /** Stops at the last stable offset, so the outcome of every transaction in the object is known, and goes with it. */
  private async gather(manifest: Manifest, token: Token, reads: LogRead[]): Promise<ObjectBuilder | null> {
    const { shard } = this.bucket;
    const { objectBytes, chunkBytes } = shard.sizes.archive;
    const { replica } = this.archive;
    const { log } = replica;
    const end = lastStableOffset(shard, replica);
    const builder = new ObjectBuilder(manifest, chunkBytes);
    while (builder.endOffset < end && builder.bytes < objectBytes) {
      const offset = builder.endOffset;
      if (replica.tenure !== token.tenure || offset < log.localStart) return null;
      const request = { offset, end, maxBytes: chunkBytes / 2, atLeastOne: true, withAborted: true, isUpload: true };
      const read = await Promise.resolve(log.read(request)).catch(
        // The replica has been told, and steps down or goes offline.
        (error) => (error instanceof DamageError ? null : Promise.reject(error)),
      );
      if (read === null) return null;
      reads.push(read);
      builder.add(read.buffers(), read.next, read.aborted);
      // Uploads hold all the pages that they may, or compaction left nothing before `end`.
      if (read.bytes === 0) break;
      await nextTurn(shard.clock);
    }
    return builder;
  }

  private async publish(tenure: Tenure): Promise<void> {
    const { manifest, folder } = this.archive;
    const { published } = this;
    if (manifest.revision <= (published?.revision ?? 0)) return;
    // Other leaders may have published since an earlier tenure, and a failed attempt may have left a manifest behind.
    const previous = published !== null && this.publishedIn === tenure ? padded(published.revision) : null;
    this.publishedIn = null;
    await publish(
      this.bucket,
      manifestFolder(folder),
      padded(manifest.revision),
      storedManifest.encode(manifest),
      previous,
    );
    this.published = manifest;
    this.publishedIn = tenure;
    if (published?.extents.length === 0) this.sweptBelow = 0;
  }

  private async removeExpired(): Promise<void> {
    const { bucket, published: manifest, garbageBelow } = this;
    if (manifest === null || garbageBelow <= this.sweptBelow) return;
    // What is missing is for the scrubber to report, which knows whether it is still needed.
    await sweep({ bucket, folder: this.archive.folder, manifest }, garbageBelow, () => {});
    this.sweptBelow = garbageBelow;
  }
}
