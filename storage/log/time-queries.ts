import { NO_TIMESTAMP } from '../../ipc/records/batch.js';
import type { KafkaOffset } from '../offsets.js';
import { firstAt, highestTime, mayHave } from '../records/times.js';
import { Scan } from '../segments/scan.js';
import { type Segment, whilePinned } from '../segments/segment.js';
import { entryMaxTimestamp, isHidden } from './entry.js';
import type { History } from './history.js';
import { seek } from './reads.js';
import { copyEntries } from './transfer.js';
import type { TimedOffset } from './types.js';

/** Moves `scan` on to the next batch that may have a record at `timestamp`, and looks into it. Undefined at the end. */
async function inspectNext<T>(
  scan: Scan,
  from: KafkaOffset,
  timestamp: number,
  inspect: (batch: Buffer) => T,
): Promise<T | undefined> {
  const { sizes, searching } = scan.segment.context;
  let isThere = false;
  await scan.finish({
    appetiteBytes: sizes.indexIntervalBytes,
    wants({ buffer, at }) {
      isThere = !isHidden(buffer, at) && mayHave(buffer, at, from, timestamp);
      return !isThere;
    },
    take() {},
  });
  if (!isThere) return undefined;
  await searching.wait();
  const batch = await copyEntries(scan, 0, () => true);
  return searching.spend(() => inspect(batch));
}

/** The first record of `segment`, at or after `from`, whose time is at least `timestamp`. */
async function search(segment: Segment, from: KafkaOffset, timestamp: number): Promise<TimedOffset | null> {
  if (segment.maxTimestamp < timestamp || segment.kafka <= from) return null;
  const point = await seek(segment, ({ kafka, maxTimestamp }) => kafka <= from || maxTimestamp < timestamp);
  const scan = new Scan([segment], 0, point, segment.size);
  for (;;) {
    const found = await inspectNext(scan, from, timestamp, (batch) => firstAt(batch, from, timestamp));
    if (found !== null) return found ?? null;
  }
}

/** The first record with the highest time at or after `from`. Only the first batch can begin before that. */
async function searchLatest(segment: Segment, from: KafkaOffset): Promise<TimedOffset | null> {
  if (segment.kafka <= from) return null;
  const scan = new Scan([segment], 0, await seek(segment, ({ kafka }) => kafka <= from), segment.size);
  let highest = (await inspectNext(scan, from, NO_TIMESTAMP + 1, (batch) => highestTime(batch, from))) ?? NO_TIMESTAMP;
  await scan.finish({
    appetiteBytes: Infinity,
    wants: () => true,
    take({ buffer, at }) {
      if (!isHidden(buffer, at) && mayHave(buffer, at, from, highest)) highest = entryMaxTimestamp(buffer, at);
    },
  });
  return highest === NO_TIMESTAMP ? null : search(segment, from, highest);
}

export function offsetForTime({ segments, localStart }: History, timestamp: number): Promise<TimedOffset | null> {
  return whilePinned(segments, async () => {
    for (const segment of segments) {
      const found = await search(segment, localStart, timestamp);
      if (found) return found;
    }
    return null;
  });
}

/** The first record with the highest time. A segment's own maximum may belong to a record that has been deleted. */
export function offsetOfMaxTimestamp({ segments, localStart }: History): Promise<TimedOffset | null> {
  return whilePinned(segments, async () => {
    let best: TimedOffset | null = null;
    for (const segment of segments.toSorted((a, b) => b.maxTimestamp - a.maxTimestamp)) {
      if (segment.maxTimestamp < (best?.timestamp ?? NO_TIMESTAMP + 1)) break;
      const found =
        (await search(segment, localStart, segment.maxTimestamp)) ?? (await searchLatest(segment, localStart));
      if (found && (!best || (found.timestamp - best.timestamp || best.offset - found.offset) > 0)) best = found;
    }
    return best;
  });
}
