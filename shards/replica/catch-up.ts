/** Brings lagging followers up to date from segments, at a rate that leaves room for live traffic. */
import pLimit from 'p-limit';
import { sleep } from '../../ipc/clock.js';
import { EMPTY } from '../../ipc/codec/bytes.js';
import { DamageError, type Transfer } from '../../storage/log/types.js';
import type { RaftOffset } from '../../storage/offsets.js';
import type { Progress } from '../raft/progress.js';
import { MAX_APPEND_BYTES, onEntriesRead, onSnapshotSent } from '../raft/replication.js';
import type { Shard } from '../runtime/shard.js';
import { SnapshotPart } from './messages.js';
import type { Replica } from './replica.js';

/** Per shard, on top of the rate at which it takes new writes; so a follower always gains on its leader. */
const CATCH_UP_BYTES_PER_MS = (64 << 20) / 1000;
const BURST_BYTES = 16 << 20;
const MAX_READS = 8;
const MAX_SNAPSHOTS = 4;
const PART_TIMEOUT_MS = 60_000;

export class CatchUp {
  private allowanceBytes = BURST_BYTES;
  private refilledAtMs = 0;
  private readonly reads = pLimit(MAX_READS);
  private readonly snapshots = pLimit(MAX_SNAPSHOTS);

  constructor(private readonly shard: Shard) {}

  /** Called with the size of new writes, times the followers that need them. */
  credit(bytes: number): void {
    this.allowanceBytes = Math.min(BURST_BYTES, this.allowanceBytes + bytes);
  }

  readEntries(replica: Replica, follower: Progress): Promise<void> {
    // By the time of the read, the follower may have been moved on to entries that are not committed.
    const from = follower.next;
    return this.reads(async () => {
      await this.pace();
      if (!isFollowed(replica, follower)) return;
      const read = await replica.log.readCommittedEntries(from, MAX_APPEND_BYTES);
      this.allowanceBytes -= read?.bytes.length ?? 0;
      if (replica.isRunning) onEntriesRead(replica.raft, follower, from, read);
    });
  }

  async sendSnapshot(replica: Replica, follower: Progress): Promise<void> {
    const installed = await this.snapshots(async () => {
      if (!isFollowed(replica, follower) || !follower.reachable || replica.raft.damaged) return null;
      const transfer = replica.log.openTransfer();
      const startMs = this.shard.clock.monotonic();
      follower.copiedEnd = transfer.offset;
      follower.keptUntilMs = Infinity;
      try {
        return await this.stream(replica, follower, transfer);
      } catch (error) {
        // The log has told the replica, which now hands over to an intact one.
        if (error instanceof DamageError) return null;
        throw error;
      } finally {
        transfer.close();
        // Time enough to fetch what was written meanwhile. A follower that is too slow must not hold the log for ever.
        const endMs = this.shard.clock.monotonic();
        follower.keptUntilMs = endMs + (endMs - startMs) + replica.raft.maxLagMs;
      }
    });
    if (replica.isRunning) onSnapshotSent(replica.raft, follower, installed);
  }

  private async stream(replica: Replica, follower: Progress, transfer: Transfer): Promise<RaftOffset | null> {
    const { group, term, raft } = replica;
    const { node, incarnation } = follower.member;
    const address = { group, from: raft.self.incarnation, to: incarnation, term };
    for (let part = 0, bytes = transfer.header; isFollowed(replica, follower); part++) {
      const accepted = await this.shard.groups.ask(
        node,
        group,
        SnapshotPart,
        { ...address, part, bytes },
        PART_TIMEOUT_MS,
      );
      if (accepted !== true) break;
      if (bytes.length === 0) return transfer.offset;
      this.allowanceBytes -= bytes.length;
      await this.pace();
      if (!replica.isRunning) break;
      bytes = (await transfer.next(MAX_APPEND_BYTES)) ?? EMPTY;
    }
    return null;
  }

  private async pace(): Promise<void> {
    const { clock } = this.shard;
    for (;;) {
      const nowMs = clock.monotonic();
      this.credit((nowMs - this.refilledAtMs) * CATCH_UP_BYTES_PER_MS);
      this.refilledAtMs = nowMs;
      if (this.allowanceBytes > 0) return;
      await sleep(clock, Math.min(10, 1 - this.allowanceBytes / CATCH_UP_BYTES_PER_MS));
    }
  }
}

/** A `Progress` lives no longer than the term in which it was made. */
function isFollowed(replica: Replica, follower: Progress): boolean {
  return replica.isRunning && replica.raft.followers.includes(follower);
}
