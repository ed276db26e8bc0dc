import type { Client } from '../../ipc/client/client.js';
import { fetchPartitions, visibleRecords } from '../../ipc/client/records.js';
import type { StoredRecord } from '../../ipc/records/read.js';
import { locate, type Position, type Scope } from './positions.js';

/** Short, because a round waits for its slowest leader. */
const FOLLOW_WAIT_MS = 100;
const MAX_BYTES = 8 << 20;

export interface ReadOptions extends Scope {
  readonly from: Position;
  /** Without it, reading stops at the ends that the partitions had when it began. */
  readonly follow?: boolean;
}

/** A topic's records, in order within each partition. While following, an empty piece comes after each idle wait. */
export async function* readTopic(
  client: Client,
  topic: string,
  options: ReadOptions,
): AsyncGenerator<{ partition: number; records: StoredRecord[] }> {
  const { from, follow, committedOnly } = options;
  const places = await locate(client, topic, from, options);
  const ends = new Map(places.map(({ partition, end }) => [partition, follow ? Infinity : end]));
  const offsets = new Map<number, number>();
  const advance = (partition: number, offset: number): void => {
    // Moving it to the back lets the others have the next fetch's bytes first.
    offsets.delete(partition);
    if (offset < (ends.get(partition) as number)) offsets.set(partition, offset);
  };
  for (const { partition, offset } of places) advance(partition, offset);

  while (offsets.size > 0) {
    const limits = { committedOnly, maxWaitMs: FOLLOW_WAIT_MS, maxBytes: MAX_BYTES };
    for (const fetched of await fetchPartitions(client, topic, offsets, limits)) {
      const partition = fetched.partitionIndex;
      const [offset, end] = [offsets.get(partition) as number, ends.get(partition) as number];
      const { records, next } = visibleRecords(fetched, offset);
      if (next > offset) advance(partition, next);
      yield { partition, records: next > end ? records.filter((record) => record.offset < end) : records };
    }
  }
}
