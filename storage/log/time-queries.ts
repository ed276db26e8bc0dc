import { NO_TIMESTAMP } from '../../ipc/records/batch.js';
import { RecordCursor } from '../../ipc/records/cursor.js';
import { asKafka, type KafkaOffset } from '../offsets.js';
import { Scan } from '../segments/scan.js';
import { type Segment, whilePinned } from '../segments/segment.js';
import { entryKafkaEnd, entryMaxTimestamp, entryTerm, isHidden } from './entry.js';
import type { History } from './history.js';
import { seek } from './reads.js';
import type { TimedOffset } from './types.js';

/** The first record of `segment`, at or after `from`, whose time is at least `timestamp`; or the latest such. */
async function search(
  segment: Segment,
  from: KafkaOffset,
  timestamp: number,
  wanted: 'first' | 'latest',
): Promise<TimedOffset | null> {
  if (segment.maxTimestamp < timestamp || segment.kafka <= from) return null;
  let least = timestamp;
  let found: TimedOffset | null = null;
  const point = await seek(segment, ({ kafka, maxTimestamp }) => kafka <= from || maxTimestamp < timestamp);
  await new Scan([segment], 0, point, segment.size).finish({
    appetiteBytes: wanted === 'first' ? segment.context.sizes.indexIntervalBytes : Infinity,
    wants: () => wanted === 'latest' || found === null,
    take(scan) {
      const { buffer, at } = scan;
      if (isHidden(buffer, at) || entryMaxTimestamp(buffer, at) < least || entryKafkaEnd(buffer, at) <= from) return;
      const term = entryTerm(buffer, at);
      for (const record = new RecordCursor().open(scan.copy()); record.next();) {
        if (record.offset < from || record.timestamp < least) continue;
        found = { offset: asKafka(record.offset), timestamp: record.timestamp, term };
        if (wanted === 'first') return;
        least = record.timestamp + 1;
      }
    },
  });
  return found;
}

export function offsetForTime({ segments, localStart }: History, timestamp: number): Promise<TimedOffset | null> {
  return whilePinned(segments, async () => {
    for (const segment of segments) {
      const found = await search(segment, localStart, timestamp, 'first');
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
        (await search(segment, localStart, segment.maxTimestamp, 'first')) ??
        (await search(segment, localStart, NO_TIMESTAMP + 1, 'latest'));
      if (found && (!best || (found.timestamp - best.timestamp || best.offset - found.offset) > 0)) best = found;
    }
    return best;
  });
}
