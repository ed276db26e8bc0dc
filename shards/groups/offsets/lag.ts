import { call } from '../../../ipc/calls/declare.js';
import { nextTurn } from '../../../ipc/clock.js';
import { array, int32, int64 } from '../../../ipc/codec/schema.js';
import type { Link } from '../../../ipc/links/peers.js';
import type { ConsumerLag } from '../../messages/statistics.js';
import type { Shard } from '../../runtime/shard.js';
import type { Coordinator } from '../coordinator.js';

const TIMEOUT_MS = 2000;
const OFFSETS_PER_TURN = 20_000;

/** The high watermarks of partitions, by Raft group; -1 for one that the shard does not hold. */
const EndOffsets = call('groups.endOffsets', array(int32), array(int64));

/** With one call to each shard that leads any of them. Those that do not answer are left out. */
async function endOffsetsOf(shard: Shard, groups: Iterable<number>): Promise<Map<number, number>> {
  const byLink = new Map<Link, number[]>();
  for (const group of groups) {
    const leader = shard.view.leaderOf(group);
    const link = leader < 0 ? null : shard.peers.linkTo(leader, group);
    if (link !== null) byLink.get(link)?.push(group) ?? byLink.set(link, [group]);
  }
  const ends = new Map<number, number>();
  const asking = [...byLink].map(async ([{ node }, asked]) => {
    const reply = await shard.groups.ask(node, asked[0] as number, EndOffsets, asked, TIMEOUT_MS);
    for (const [at, group] of asked.entries()) ends.set(group, reply?.[at] ?? -1);
  });
  await Promise.all(asking);
  return ends;
}

async function consumerLag(shard: Shard, coordinators: readonly Coordinator[]): Promise<ConsumerLag[]> {
  const subscriptions = coordinators.flatMap(({ state }) =>
    [...state.groups.values()].flatMap(({ id: groupId, offsets }) =>
      [...offsets.topics].flatMap(([name, { firstGroup, partitions: committed }]) => {
        const topic = shard.view.partition(firstGroup)?.topic;
        return topic?.name === name ? [{ groupId, topic, committed }] : [];
      }),
    ),
  );
  const topics = new Set(subscriptions.map(({ topic }) => topic));
  const ends = await endOffsetsOf(
    shard,
    [...topics].flatMap(({ partitions }) => partitions.map(({ group }) => group)),
  );

  const lags: ConsumerLag[] = [];
  let visited = 0;
  for (const { groupId, topic, committed } of subscriptions) {
    let records = 0;
    for (const [index, { committedOffset }] of committed) {
      const end = ends.get(topic.partitions[index]?.group ?? -1) ?? -1;
      if (committedOffset >= 0) records += Math.max(0, end - committedOffset);
    }
    lags.push({ groupId, topic: topic.name, records });
    visited += committed.size;
    if (visited < OFFSETS_PER_TURN) continue;
    visited = 0;
    await nextTurn(shard.clock);
  }
  return lags;
}

export function reportLag(shard: Shard, leading: ReadonlyMap<number, Coordinator>): void {
  shard.peerHandlers.onCall(EndOffsets, (groups) =>
    groups.map((group) => shard.replica(group)?.log.kafkaCommitted ?? -1),
  );
  shard.reporters.consumerLag = () => consumerLag(shard, [...leading.values()]);
}
