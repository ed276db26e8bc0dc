import type { Client } from '../../ipc/client/client.js';
import { EARLIEST, LATEST, listOffsets } from '../../ipc/client/topics.js';

/** A place in a partition, as a person names it. */
export type Position =
  | { readonly kind: 'earliest' | 'latest' }
  | { readonly kind: 'offset'; readonly offset: number }
  | { readonly kind: 'last'; readonly count: number }
  | { readonly kind: 'time'; readonly timestamp: number };

export const POSITION_FORMS =
  'earliest, latest, an offset, -N for the last N offsets, or a time with its zone such as 2026-03-01T12:00Z';

export function parsePosition(text: string): Position | undefined {
  const word = text.trim().toLowerCase();
  if (word === 'earliest' || word === 'latest') return { kind: word };
  if (/^\d{1,15}$/.test(word)) return { kind: 'offset', offset: Number(word) };
  if (/^-\d{1,15}$/.test(word)) return { kind: 'last', count: -Number(word) };
  // Without its zone a time would mean different things on different machines.
  const day = /^(\d{4}-\d\d-\d\d)[t ][\d:.]+(?:z|[+-]\d\d:?\d\d)$/.exec(word)?.[1];
  const timestamp = Date.parse(word.toUpperCase());
  // Date.parse takes the 30th of February for a day in March, and the year 0001 for a month.
  const isReal = day !== undefined && day > '1969' && timestamp >= 0 && new Date(day).toISOString().startsWith(day);
  return isReal ? { kind: 'time', timestamp } : undefined;
}

export interface Extent {
  readonly partition: number;
  readonly start: number;
  readonly end: number;
}

export interface Scope {
  /** All of them, if left out. */
  readonly partitions?: readonly number[];
  /** Ends stop at the first open transaction. */
  readonly committedOnly?: boolean;
}

export async function extentsOf(client: Client, topic: string, scope: Scope = {}): Promise<Extent[]> {
  const starts = await listOffsets(client, topic, EARLIEST, scope);
  const ends = await listOffsets(client, topic, LATEST, scope);
  return ends.flatMap((end, partition) => ({ partition, start: starts[partition] as number, end }));
}

/** Where `position` lies in each partition. One that lies outside a partition gives the nearer end of it. */
export async function locate(
  client: Client,
  topic: string,
  position: Position,
  scope: Scope = {},
): Promise<(Extent & { offset: number })[]> {
  const extents = await extentsOf(client, topic, scope);
  const atTime = position.kind === 'time' ? await listOffsets(client, topic, position.timestamp, scope) : [];
  const wanted = ({ partition, start, end }: Extent): number => {
    switch (position.kind) {
      case 'earliest':
        return start;
      case 'latest':
        return end;
      case 'offset':
        return position.offset;
      case 'last':
        return end - position.count;
      case 'time':
        return atTime[partition] === -1 ? end : (atTime[partition] as number);
    }
  };
  return extents.map((extent) => ({ ...extent, offset: Math.min(Math.max(wanted(extent), extent.start), extent.end) }));
}
