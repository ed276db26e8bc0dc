import type { Clock } from '../ipc/clock.js';
import type { Background } from './background.js';
import type { FileContext } from './cache/paged-file.js';
import { PageCache } from './cache/pages.js';
import { WriteBehind } from './cache/write-behind.js';
import type { Disk } from './disk/disk.js';
import type { Journal } from './journal/journal.js';
import { Ration } from './ration.js';
import { SEGMENT_DIRECTORY } from './segments/format.js';
import { IndexCache } from './segments/index-cache.js';
import type { Sizes } from './sizes.js';
import type { Statistics } from './statistics.js';

const SEARCHING_MS_PER_TURN = 20;

export interface Surroundings {
  readonly disk: Disk;
  readonly clock: Clock;
  readonly sizes: Sizes;
  readonly logger: { warn(message: string): void; info(message: string): void };
}

/** What the segments of one store share. */
export interface SegmentContext extends Surroundings, FileContext {
  readonly indexes: IndexCache;
  /** For searches by time. */
  readonly searching: Ration;
}

/** What the logs of one store share. */
export interface Context extends SegmentContext {
  readonly journal: Journal;
  readonly statistics: Statistics;
  /** A part of a segment's name that this data directory has never used before. */
  uniqueName(): string;
  /** Takes a dropped log out of the store. */
  forget(group: number): void;
}

export function segmentContext({ disk, clock, sizes, logger }: Surroundings, background: Background): SegmentContext {
  const cache = new PageCache(disk, sizes);
  const writeBehind = new WriteBehind(cache, disk, background, SEGMENT_DIRECTORY, sizes);
  const searching = new Ration(clock, SEARCHING_MS_PER_TURN);
  return { disk, clock, sizes, logger, background, cache, writeBehind, searching, indexes: new IndexCache(sizes) };
}
