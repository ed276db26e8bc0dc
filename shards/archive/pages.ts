/** Old extents spill into pages, and old pages into higher ones, so a manifest grows only with the logarithm of its data. */
import assert from 'node:assert';
import type { Command, Extent, Manifest } from './manifest.js';
import { storedPage } from './stored.js';

export type PageLoader = (page: Extent) => Promise<readonly Extent[]>;

/** The first `fanOut` neighbours of one level, if there are that many. */
export function extentsToSpill({ extents }: Manifest, fanOut: number): Extent[] | null {
  for (let first = 0, last = 0; last < extents.length; last++) {
    if (extents[last]?.level !== extents[first]?.level) first = last;
    if (last - first + 1 === fanOut) return extents.slice(first, last + 1);
  }
  return null;
}

export function buildPage(
  { revision }: Manifest,
  extents: readonly Extent[],
  attempt: string,
): { body: Buffer; command: Extract<Command, { kind: 'spill' }> } {
  const [first, last] = [extents[0], extents.at(-1)];
  assert(first !== undefined && last !== undefined);
  const body = storedPage.encode(extents);
  const page = {
    ...last,
    level: 1 + Math.max(...extents.map(({ level }) => level)),
    revision,
    attempt,
    baseOffset: first.baseOffset,
    basePosition: first.basePosition,
    indexBytes: body.length,
    maxTimestamp: Math.max(...extents.map(({ maxTimestamp }) => maxTimestamp)),
    agesFromMs: Math.max(...extents.map(({ agesFromMs }) => agesFromMs)),
  };
  return { body, command: { kind: 'spill', page } };
}

/**
 * The extents that end after `from` and that `matches` accepts, in order, each page before what it lists. `matches`
 * must accept a page whenever it would accept anything in it.
 */
export async function* walk(
  extents: readonly Extent[],
  load: PageLoader,
  from: number,
  matches: (extent: Extent) => boolean = () => true,
): AsyncGenerator<Extent, void> {
  for (const extent of extents) {
    if (extent.endOffset <= from || !matches(extent)) continue;
    yield extent;
    if (extent.level > 0) yield* walk(await load(extent), load, from, matches);
  }
}
