import type { Partition } from '../../../ipc/cluster/view.js';
import { type Assignor, poolsOf } from './pools.js';

/** Balance spreads by one pool a pass. Only a long chain of overlapping subscriptions needs more, and gets less even. */
const MAX_PASSES = 64;

interface Member {
  /** Over all pools. */
  load: number;
}

/** One member's part of one pool. */
interface Share {
  readonly index: number;
  readonly member: Member;
  readonly held: Partition[];
}

interface Deal {
  readonly size: number;
  readonly shares: readonly Share[];
  /** Held by nobody. */
  readonly free: Partition[];
}

/** How many partitions each share should have for the loads to be level, leaving odd ones where they already are. */
function quotasOf({ size, shares }: Deal): { share: Share; quota: number }[] {
  const elsewhere = ({ member, held }: Share): number => member.load - held.length;
  const neededFor = (level: number): number =>
    shares.reduce((sum, share) => sum + Math.max(0, level - elsewhere(share)), 0);
  let level = 0;
  for (let step = 2 ** 24; step >= 1; step /= 2) if (neededFor(level + step) <= size) level += step;

  const quotas = shares.map((share) => ({ share, quota: Math.max(0, level - elsewhere(share)) }));
  const atLevel = quotas.filter(({ share }) => elsewhere(share) <= level);
  const holdsMore = ({ share, quota }: (typeof quotas)[number]): number => Number(share.held.length > quota);
  for (const lucky of atLevel.sort((a, b) => holdsMore(b) - holdsMore(a)).slice(0, size - neededFor(level)))
    lucky.quota++;
  return quotas;
}

/** Returns whether anything moved. */
function level(deal: Deal): boolean {
  const quotas = quotasOf(deal);
  const { free } = deal;
  for (const { share, quota } of quotas) {
    share.member.load += quota - share.held.length;
    if (share.held.length <= quota) continue;
    // Taking the highest numbers takes some of each topic, so that nobody ends up with all of a busy one.
    for (const partition of share.held.sort((a, b) => a.index - b.index).splice(quota)) free.push(partition);
  }
  const moved = free.length > 0;
  free.sort((a, b) => b.group - a.group);
  for (let wanting = quotas; free.length > 0;) {
    wanting = wanting.filter(({ share, quota }) => share.held.length < quota);
    for (const { share } of wanting) share.held.push(...free.splice(-1));
  }
  return moved;
}

/** Evens out the number of partitions per member, moving as few as it can. */
export const uniform: Assignor = (subscribers) => {
  const members: Member[] = subscribers.map(() => ({ load: 0 }));
  const holders = new Map(
    subscribers.flatMap(({ previous }, index) => previous.map((group) => [group, index] as const)),
  );
  const deals = poolsOf(subscribers).map((pool): Deal => {
    const shares = new Map<number | undefined, Share>(
      pool.members.map((index) => [index, { index, member: members[index] as Member, held: [] }]),
    );
    const partitions = pool.topics.flatMap((topic) => topic.partitions);
    const free: Partition[] = [];
    for (const partition of partitions) {
      const share = shares.get(holders.get(partition.group));
      (share?.held ?? free).push(partition);
      if (share !== undefined) share.member.load++;
    }
    return { size: partitions.length, shares: [...shares.values()], free };
  });

  // Pools with few readers have little choice, so they go first and the others fill in around them.
  deals.sort((a, b) => a.shares.length - b.shares.length);
  for (let pass = 0; pass < MAX_PASSES; pass++) if (!deals.map(level).includes(true)) break;

  const assignment = subscribers.map((): Partition[] => []);
  for (const { index, held } of deals.flatMap(({ shares }) => shares))
    for (const partition of held) assignment[index]?.push(partition);
  return assignment;
};
