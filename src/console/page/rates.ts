/** From the nodes' running counts to what the charts draw. */
import type { NodeSample } from '../../../shards/messages/relay.js';

export interface Activity {
  /** Each is per second. */
  readonly records: number;
  readonly bytes: number;
  /** From 0 to 1. */
  readonly loopUse: number;
  /** Null if there was no flush. */
  readonly flushP99Ms: number | null;
}

export interface NodeActivity extends Activity {
  readonly fetchedBytes: number;
  readonly produceP99Ms: number | null;
  readonly shards: readonly Activity[];
}

function since(before: readonly number[], after: readonly number[]): number[] {
  return after.map((count, bucket) => count - (before[bucket] ?? 0));
}

/** Bucket `i` counts the times above 2^(i-1) and up to 2^i microseconds. Within it they are taken to be spread evenly. */
function p99Ms(counts: readonly number[]): number | null {
  let rank = 0.99 * counts.reduce((sum, count) => sum + count, 0);
  for (const [bucket, count] of counts.entries()) {
    if (count > 0 && rank <= count) return (2 ** (bucket - 1) * (1 + rank / count)) / 1000;
    rank -= count;
  }
  return null;
}

/** Null if the node did not answer both times, or was restarted in between. */
export function activityBetween(before: NodeSample | null | undefined, after: NodeSample | null): NodeActivity | null {
  if (!before || !after || after.atMs <= before.atMs || after.startedMs !== before.startedMs) return null;
  const elapsedMs = after.atMs - before.atMs;
  const perSecond = (amount: number): number => (amount * 1000) / elapsedMs;
  const shards = after.shards.map((shard, index) => {
    const old = before.shards[index] ?? shard;
    const flushes = since(old.flushLatencies, shard.flushLatencies);
    return {
      records: perSecond(shard.records - old.records),
      bytes: perSecond(shard.bytes - old.bytes),
      loopUse: Math.min(1, (shard.activeMs - old.activeMs) / elapsedMs),
      flushP99Ms: p99Ms(flushes),
      flushes,
    };
  });
  const total = (of: (shard: (typeof shards)[number]) => number): number =>
    shards.reduce((sum, shard) => sum + of(shard), 0);
  return {
    records: total(({ records }) => records),
    bytes: total(({ bytes }) => bytes),
    loopUse: Math.min(1, (after.gatewayActiveMs - before.gatewayActiveMs) / elapsedMs),
    flushP99Ms: p99Ms((shards[0]?.flushes ?? []).map((_, bucket) => total(({ flushes }) => flushes[bucket] ?? 0))),
    fetchedBytes: perSecond(after.fetchedBytes - before.fetchedBytes),
    produceP99Ms: p99Ms(since(before.produceLatencies, after.produceLatencies)),
    shards,
  };
}
