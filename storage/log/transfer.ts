/** Reads for other replicas: every entry, hidden ones too. */
import { copyInto, EMPTY } from '../../ipc/codec/bytes.js';
import type { RaftOffset } from '../offsets.js';
import { lastWhere } from '../search.js';
import { Scan } from '../segments/scan.js';
import { type Segment, whilePinned } from '../segments/segment.js';
import { entrySpan, raftEndAfter } from './entry.js';
import type { History } from './history.js';
import { seek } from './reads.js';
import { encodeSnapshot, type Snapshot } from './state.js';
import type { Transfer } from './types.js';

/** Copies the entries that pass `test`, as many as fit in `maxBytes` but at least one; into `space` if it will do. */
export async function copyEntries(
  scan: Scan,
  maxBytes: number,
  test: (scan: Scan) => boolean,
  space = EMPTY,
): Promise<Buffer> {
  let copy = space;
  let length = 0;
  await scan.finish({
    appetiteBytes: maxBytes,
    wants: () => length === 0 || length + scan.size <= maxBytes,
    take() {
      if (!test(scan)) return;
      if (length + scan.size > copy.length) {
        const larger = Buffer.allocUnsafe(Math.max(length + scan.size, Math.min(maxBytes, 8 * (length + scan.size))));
        copyInto(larger, 0, copy.subarray(0, length));
        copy = larger;
      }
      scan.copyTo(copy, length);
      length += scan.size;
    },
  });
  scan.readAhead(length);
  return copy.subarray(0, length);
}

/** The entries from `offset` on, which is at least `replicableFrom` and below the end. */
export function readEntries(
  { segments }: History,
  offset: RaftOffset,
  maxBytes: number,
): Promise<{ bytes: Buffer; end: RaftOffset }> {
  const ground = segments.slice(lastWhere(segments, ({ base }) => base.raft <= offset));
  const { file, context } = ground.at(-1) as Segment;
  file.readAge = context.cache.age;
  return whilePinned(ground, async () => {
    const scan = new Scan(ground, 0, await seek(ground[0] as Segment, ({ raft }) => raft <= offset));
    const bytes = await copyEntries(scan, maxBytes, ({ buffer, at }) => {
      return entrySpan(buffer, at) > 0 && raftEndAfter(scan, buffer, at) > offset;
    });
    return { bytes, end: scan.raft };
  });
}

/** `guard` sees each read, to report damage. */
export function openTransfer(
  { segments }: History,
  snapshot: Snapshot,
  guard: (read: Promise<Buffer>) => Promise<Buffer>,
): Transfer {
  const [first] = segments;
  let scan = first ? new Scan(segments, 0, first.start, segments.at(-1)?.size) : null;
  for (const segment of segments) segment.pin();
  const described = snapshot.segments.map((segment) => ({ ...segment, name: '', tail: EMPTY }));
  return {
    header: encodeSnapshot({ ...snapshot, segments: described }),
    offset: snapshot.committed,
    async next(maxBytes) {
      const open = scan;
      if (!open) return null;
      const bytes = await guard(whilePinned(segments, () => copyEntries(open, maxBytes, () => true)));
      return bytes.length > 0 ? bytes : null;
    },
    close() {
      if (scan) for (const segment of segments) segment.unpin();
      scan = null;
    },
  };
}
