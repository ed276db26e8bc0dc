/** Gathers a fetch from the shards that hold its partitions. */
import { copyOf } from '../../../ipc/codec/bytes.js';
import type { Decoded } from '../../../ipc/codec/schema.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import type { Fetch } from '../../../ipc/kafka/apis/fetch.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { shardOf } from '../../../ipc/placement.js';
import { HurryRead, ReadBatches, ReleasePages, type readResult } from '../../../shards/messages/partitions.js';
import { perBroker } from '../broker.js';
import type { Context } from '../handler.js';
import type { Followed } from './fetch-sessions.js';

export const READ_COMMITTED = 1;
const MAX_ID = 0x3fffffff;

const readIds = perBroker(() => ({ last: 0 }));

export interface Fetched {
  readonly result: Decoded<typeof readResult>;
  readonly pieces: Buffer[];
  readonly bytes: number;
}

export interface FetchPlan {
  readonly partitions: readonly Followed[];
  readonly maxBytes: number;
  readonly deadlineMs: number;
  /** Whether partitions that are read to their end are parked. */
  readonly parksIdle: boolean;
  /** The response already has an error to report, or nothing to wait for. */
  readonly isUrgent: boolean;
}

interface Share {
  readonly shard: number;
  readonly partitions: Followed[];
  countedBytes: number;
  isAnswered: boolean;
  isPinned: boolean;
}

function emptyShare(shard: number): Share {
  return { shard, partitions: [], countedBytes: 0, isAnswered: false, isPinned: false };
}

/**
 * Each shard waits for its share of the missing bytes, and the first to answer hurries the others. If together they
 * still have too little, they all wait again.
 */
export class ShardFetch {
  readonly fetched = new Map<Followed, Fetched>();
  /** It was interrupted with too little, and has time left. */
  wantsMore = false;
  private readonly shares: Share[];
  private isInterrupted = false;
  private id = 0;
  private awaited = 0;
  private isHurried = false;
  private isUrgent: boolean;

  constructor(
    private readonly context: Context,
    private readonly request: RequestOf<typeof Fetch>,
    private readonly plan: FetchPlan,
    private readonly done: (fetch: ShardFetch) => void,
  ) {
    const byShard: Share[] = [];
    for (const followed of plan.partitions) {
      const shard = shardOf(followed.group, context.shards.all.length);
      byShard[shard] ??= emptyShare(shard);
      byShard[shard].partitions.push(followed);
    }
    this.shares = byShard.filter((share) => share !== undefined);
    // With every partition parked, a read of nothing keeps the time.
    if (this.shares.length === 0 && !plan.isUrgent) this.shares.push(emptyShare(0));
    this.isUrgent = plan.isUrgent;
  }

  start(): void {
    if (this.shares.length === 0) {
      this.done(this);
      return;
    }
    this.context.onImpatience(() => {
      this.isUrgent = true;
      this.hurry();
    });
    this.ask(Math.min(this.request.minBytes, this.plan.maxBytes));
  }

  /** Ends the wait, because the session has a partition with news that this fetch does not cover. */
  readonly interrupt = (): void => {
    this.isInterrupted = true;
    this.hurry();
  };

  /** Unpins the pages that `fetched` points into. */
  readonly release = (): void => {
    for (const share of this.shares) {
      if (share.isPinned) this.context.shards.all[share.shard]?.tellAtLeisure(ReleasePages, this.id);
      share.isPinned = false;
    }
  };

  private ask(missingBytes: number): void {
    const { context, request, shares } = this;
    const { maxBytes, parksIdle: watchesIdle } = this.plan;
    const ids = readIds(context.broker);
    ids.last = (ids.last % MAX_ID) + 1;
    this.id = ids.last;
    this.awaited = shares.length;
    this.isHurried = false;
    const maxWaitMs = this.isUrgent ? 0 : Math.ceil(this.plan.deadlineMs - context.clock.monotonic());
    const committedOnly = request.isolationLevel === READ_COMMITTED;
    for (const share of shares) {
      const { partitions } = share;
      const minBytes = share.countedBytes + Math.ceil(missingBytes / shares.length);
      const read = {
        id: this.id,
        maxWaitMs,
        minBytes,
        maxBytes,
        committedOnly,
        rack: request.rackId,
        watchesIdle,
        partitions,
      };
      share.isAnswered = false;
      context.shards.all[share.shard]?.request(ReadBatches, read, (results) => this.onAnswer(share, results));
    }
  }

  private hurry(): void {
    if (this.isHurried) return;
    this.isHurried = true;
    for (const { shard, isAnswered } of this.shares) {
      if (!isAnswered) this.context.shards.all[shard]?.tell(HurryRead, this.id);
    }
  }

  private onAnswer(share: Share, results: Decoded<typeof readResult>[] | null): void {
    share.isAnswered = true;
    share.countedBytes = 0;
    this.isUrgent ||= results === null;
    share.partitions.forEach((followed, index) => {
      const result = results?.[index];
      if (result === undefined) this.fetched.delete(followed);
      else this.fetched.set(followed, this.take(share, result));
      // At once, since the notice of a change may be the shard's very next message.
      if (result?.isWatched) followed.session.park(followed, result.highWatermark);
    });
    this.hurry();
    if (--this.awaited > 0) return;

    const wantedBytes = Math.min(this.request.minBytes, this.plan.maxBytes);
    const missingBytes = this.shares.reduce((missing, { countedBytes }) => missing - countedBytes, wantedBytes);
    // Timers may fire a little before the clock says that they are due.
    const hasTime = this.plan.deadlineMs - this.context.clock.monotonic() > 2;
    this.wantsMore = missingBytes > 0 && hasTime && !this.isUrgent;
    if (this.wantsMore && !this.isInterrupted) {
      this.release();
      this.ask(missingBytes);
    } else this.done(this);
  }

  private take(share: Share, result: Decoded<typeof readResult>): Fetched {
    const { inline, ranges } = result;
    const pieces = inline.length > 0 ? [copyOf(inline)] : [];
    let bytes = inline.length;
    for (let index = 0; index < ranges.length; index += 2) {
      const [address, length] = [ranges[index] as number, ranges[index + 1] as number];
      pieces.push(this.context.shards.arena(share.shard).subarray(address, address + length));
      bytes += length;
      share.isPinned = true;
    }
    share.countedBytes += result.countedBytes;
    this.isUrgent ||= result.errorCode !== ErrorCode.none || result.preferredReadReplica >= 0;
    return { result, pieces, bytes };
  }
}
