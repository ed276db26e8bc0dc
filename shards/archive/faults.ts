import { LRUCache } from 'lru-cache';
import { notice } from '../../ipc/calls/declare.js';
import { string, struct } from '../../ipc/codec/schema.js';
import { StoreError } from '../../storage/objects/object-store.js';
import type { Replica } from '../replica/replica.js';
import type { Shard } from '../runtime/shard.js';
import { RestoreUnderWay } from './owner.js';
import { ObjectDamage } from './stored.js';

/** Longer than a request's deadline and the longest pause between attempts together, so one outage is one line. */
const QUIET_MS = 120_000;
const MAX_REMEMBERED = 1000;
const CONSEQUENCE = 'Writes and local reads go on; uploads, eviction and remote reads wait.';

/** To shard 0, which speaks for the node. Faults with the same `subject` are one fault. */
const FaultSeen = notice('tiered storage fault', struct({ subject: string, message: string }));

/** Says in the log what is wrong with the bucket, once for as long as it lasts. */
export class Faults {
  readonly counts = { storeErrors: 0, damagedObjects: 0 };
  private readonly lastSeenMs = new LRUCache<string, number>({ max: MAX_REMEMBERED });
  /** Objects whose damage waits for a majority. Each waits once, however often a client retries its read. */
  private readonly unconfirmed = new Set<string>();

  constructor(private readonly shard: Shard) {
    shard.peerHandlers.onNotice(FaultSeen, ({ subject, message }) => this.log(subject, message));
  }

  /** Anything but a fault of the store or of an object is a bug, and is thrown again. */
  report(error: unknown): void {
    if (error instanceof StoreError) {
      this.counts.storeErrors++;
      this.say(error.fault, `${error.message} ${CONSEQUENCE}`);
    } else if (error instanceof ObjectDamage) {
      this.counts.damagedObjects++;
      this.say(
        error.key,
        `${error.message}. Put it back from a copy of the bucket, or delete the records up to its end.`,
      );
    } else if (!(error instanceof RestoreUnderWay)) {
      throw error;
    }
  }

  /**
   * Retention may remove an object while it is being read, and so may the successor of a `leader` that is cut off and
   * does not know it yet. Damage therefore counts only if a majority confirms the leader, and the object `isNeeded`.
   */
  reportUnlessExpired(error: unknown, leader: Replica | null, isNeeded: () => boolean): void {
    if (!(error instanceof ObjectDamage)) this.report(error);
    else if (leader !== null) void this.reportOnceConfirmed(error, leader, isNeeded);
    else if (isNeeded()) this.report(error);
  }

  say(subject: string, message: string): void {
    const { shard } = this;
    if (shard.isStopping) return;
    if (shard.index === 0) this.log(subject, message);
    else shard.peers.linkToShard(shard.nodeId, 0)?.tell(FaultSeen, { subject, message });
  }

  private async reportOnceConfirmed(damage: ObjectDamage, leader: Replica, isNeeded: () => boolean): Promise<void> {
    if (this.unconfirmed.has(damage.key)) return;
    this.unconfirmed.add(damage.key);
    const leads = await leader.confirmLeadership();
    this.unconfirmed.delete(damage.key);
    if (leads && isNeeded()) this.report(damage);
  }

  private log(subject: string, message: string): void {
    const nowMs = this.shard.clock.monotonic();
    if (nowMs - (this.lastSeenMs.get(subject) ?? -Infinity) > QUIET_MS) this.shard.logger.error(message);
    this.lastSeenMs.set(subject, nowMs);
  }
}
