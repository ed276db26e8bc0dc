import { codec, FORMAT_VERSION } from '../../ipc/codec/compile.js';
import { array, type Decoded, int64, struct } from '../../ipc/codec/schema.js';
import { isControl } from '../../ipc/records/batch.js';
import { checkedBody, withChecksum } from '../checksummed.js';
import { entryKafkaOffset, isHidden } from '../log/entry.js';
import type { AbortedTransaction } from '../log/types.js';
import { kafkaOffset, raftOffset } from '../offsets.js';
import { NO_OFFSET, readMarker } from '../records/marker.js';
import { lastWhere } from '../search.js';

/** A place from which a segment can be read. `maxTimestamp` is that of all that comes before it in the segment. */
const point = struct({ position: int64, raft: raftOffset, kafka: kafkaOffset, maxTimestamp: int64 });
export type IndexPoint = Decoded<typeof point>;

const abort = struct({
  producerId: int64,
  firstOffset: kafkaOffset,
  lastOffset: kafkaOffset,
  lastStableOffset: kafkaOffset,
});
const indexCodec = codec(struct({ points: array(point), aborted: array(abort) }));

const BYTES_PER_ITEM = 96;

/** The sparse offset and time index of a segment from byte `from` on, and its abort markers. */
export class SegmentIndex {
  private nextPosition: number;

  constructor(
    readonly from: number,
    readonly points: IndexPoint[] = [],
    readonly aborted: AbortedTransaction[] = [],
  ) {
    this.nextPosition = from;
  }

  /** Null unless `file` is intact and belongs to the segment called `name`. */
  static decode(file: Buffer | null, name: string): SegmentIndex | null {
    const body = file && checkedBody(file, labelOf(name));
    if (!body) return null;
    const { points, aborted } = indexCodec.decode(body);
    return new SegmentIndex(0, points, aborted);
  }

  get memoryBytes(): number {
    return (1 + this.points.length + this.aborted.length) * BYTES_PER_ITEM;
  }

  encode(name: string): Buffer {
    return withChecksum(indexCodec.encode(this), labelOf(name));
  }

  wantsPoint(position: number): boolean {
    return position >= this.nextPosition;
  }

  addPoint({ position, raft, kafka, maxTimestamp }: IndexPoint, intervalBytes: number): void {
    this.points.push({ position, raft, kafka, maxTimestamp });
    this.nextPosition = position + intervalBytes;
  }

  /** The last point that passes `test`, which must hold for a prefix of the points. */
  lastPoint(test: (point: IndexPoint) => boolean): IndexPoint | undefined {
    return this.points[lastWhere(this.points, test)];
  }

  /** This whole index, continued by `rest`. */
  joinedTo(rest: SegmentIndex): SegmentIndex {
    const joined = new SegmentIndex(0, this.points.concat(rest.points), this.aborted.concat(rest.aborted));
    joined.nextPosition = rest.nextPosition;
    return joined;
  }
}

/** The name and version are mixed in, so that an index of another segment or format is simply rebuilt. */
function labelOf(name: string): string {
  return `${name}/${FORMAT_VERSION}`;
}

/** Needs only the entry's header. */
export function mayAbort(buffer: Buffer, at: number): boolean {
  return !isHidden(buffer, at) && isControl(buffer, at);
}

export function abortIn(entry: Buffer): AbortedTransaction | null {
  const marker = mayAbort(entry, 0) ? readMarker(entry, 0) : null;
  if (marker === null || marker.firstOffset === NO_OFFSET) return null;
  const { producerId, firstOffset, lastStableOffset } = marker;
  return { producerId, firstOffset, lastOffset: entryKafkaOffset(entry, 0), lastStableOffset };
}
