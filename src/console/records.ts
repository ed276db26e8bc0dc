/** The record browser and the form that produces a record. */
import assert from 'node:assert';
import type { Client } from '../../ipc/client/client.js';
import { fetchPartitions, visibleRecords } from '../../ipc/client/records.js';
import { OperatorError } from '../../ipc/errors.js';
import type { StoredRecord } from '../../ipc/records/read.js';
import { locate, POSITION_FORMS, parsePosition } from '../operations/positions.js';
import { isObject, type JsonRecord, recordFromJson, recordToJson } from '../operations/record-json.js';
import { freshTopic } from '../operations/topics.js';
import { TopicWriter } from '../operations/writer.js';
import { MAX_MERGED_PARTITIONS, type RecordsView, ROWS_PER_PAGE } from './contract.js';

/** Both of a fetch and of a page. One larger record still comes whole. */
const PAGE_BYTES = 1 << 20;
/** One more than the page shows, so that it can say that there are more. A few kilobytes can inflate to millions. */
const MOST_HEADERS = ROWS_PER_PAGE + 1;

/** Each is text from the query. */
export interface RecordsQuery {
  /** Left out, all of them. */
  readonly partition?: string;
  readonly from?: string;
  /** The `cursor` of the page before, in place of `from`. */
  readonly cursor?: string;
  /** Given, it skips whatever is more than a page from the end, as a live view of a busy topic must. */
  readonly newest?: string;
}

/** What has been fetched of one partition, and not yet put on the page. */
interface Lane {
  readonly partition: number;
  readonly end: number;
  offset: number;
  records: StoredRecord[];
  /** Where the fetch ended. */
  next: number;
}

function parseCursor(cursor: string): Map<number, number> {
  const pairs = cursor.split(',').map((pair) => /^(\d{1,9}):(\d{1,15})$/.exec(pair));
  if (pairs.includes(null)) throw new OperatorError('The cursor is not one that a page gave.');
  return new Map(pairs.map((pair) => [Number(pair?.[1]), Number(pair?.[2])]));
}

async function openLanes(
  client: Client,
  topic: string,
  query: RecordsQuery,
): Promise<{ lanes: Lane[]; skipped: number }> {
  const all = (await freshTopic(client, topic)).partitions;
  const chosen = query.partition ? all.filter(({ partitionIndex }) => String(partitionIndex) === query.partition) : all;
  if (chosen.length === 0 || chosen.length > MAX_MERGED_PARTITIONS)
    throw new OperatorError(`Choose a partition from 0 to ${all.length - 1}.`);
  const share = Math.floor(ROWS_PER_PAGE / chosen.length);
  const position = parsePosition(query.from?.trim() || `-${share}`);
  if (position === undefined) throw new OperatorError(`The place to start must be ${POSITION_FORMS}.`);

  const cursor = query.cursor ? parseCursor(query.cursor) : null;
  const partitions = chosen.map(({ partitionIndex }) => partitionIndex);
  const places = await locate(client, topic, position, { partitions, committedOnly: true });
  const lanes = places.map(({ partition, start, end, offset: located }): Lane => {
    // Retention may have passed the cursor, or the topic been made anew.
    const offset = Math.min(Math.max(cursor?.get(partition) ?? located, start), end);
    return { partition, end, offset, records: [], next: offset };
  });
  let skipped = 0;
  const waiting = lanes.filter(({ offset, end }) => offset < end);
  if (query.newest !== undefined && waiting.reduce((sum, { offset, end }) => sum + end - offset, 0) > ROWS_PER_PAGE) {
    for (const lane of waiting) {
      lane.next = Math.max(lane.offset, lane.end - Math.floor(ROWS_PER_PAGE / waiting.length));
      skipped += lane.next - lane.offset;
      lane.offset = lane.next;
    }
  }
  return { lanes, skipped };
}

function bytesOf({ key, value, headers }: StoredRecord): number {
  return headers.reduce(
    (sum, header) => sum + header.key.length + (header.value?.length ?? 0) + 1,
    (key?.length ?? 0) + (value?.length ?? 0),
  );
}

/** Takes the oldest record of any lane each time, so that every partition stays in its own order. */
function merge(lanes: readonly Lane[]): JsonRecord[] {
  const page: JsonRecord[] = [];
  const timeOf = (lane: Lane): number => lane.records[0]?.timestamp ?? Infinity;
  for (let bytes = 0; page.length < ROWS_PER_PAGE && bytes < PAGE_BYTES;) {
    const oldest = lanes.reduce((best, lane) => (timeOf(lane) < timeOf(best) ? lane : best));
    const record = oldest.records.shift();
    if (record === undefined) break;
    page.push(recordToJson(oldest.partition, record));
    bytes += bytesOf(record);
  }
  return page;
}

/** One page of committed records. Following the cursors shows every record once. */
export async function browseRecords(client: Client, topic: string, query: RecordsQuery): Promise<RecordsView> {
  const { lanes, skipped } = await openLanes(client, topic, query);
  const offsets = new Map(
    lanes.filter(({ offset, end }) => offset < end).map(({ partition, offset }) => [partition, offset]),
  );
  const limits = { committedOnly: true, maxBytes: 4 * PAGE_BYTES, partitionMaxBytes: PAGE_BYTES };
  // Counted as they inflate, since a small fetch can hold a great deal.
  let bytes = 0;
  for (const fetched of await fetchPartitions(client, topic, offsets, limits)) {
    const lane = lanes.find(({ partition }) => partition === fetched.partitionIndex);
    let count = 0;
    const wants = (record: StoredRecord): boolean => {
      if (count++ === ROWS_PER_PAGE || bytes >= limits.maxBytes) return false;
      bytes += bytesOf(record);
      return true;
    };
    if (lane !== undefined) Object.assign(lane, visibleRecords(fetched, lane.offset, wants, MOST_HEADERS));
  }
  const records = merge(lanes);
  for (const lane of lanes) lane.offset = lane.records[0]?.offset ?? lane.next;
  const cursor = lanes.map(({ partition, offset }) => `${partition}:${offset}`).join();
  return { records, cursor, skipped, hasMore: lanes.some(({ offset, end }) => offset < end) };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new OperatorError(`The record is not JSON: ${(error as SyntaxError).message}`);
  }
}

/** `body` is a record as the command line takes it, with perhaps a `partition`. */
export async function produceRecord(
  client: Client,
  topic: string,
  body: string,
): Promise<{ partition: number; offset: number }> {
  const json = parseJson(body);
  const record = recordFromJson(json);
  const partition = isObject(json) ? (json.partition ?? undefined) : undefined;
  if (partition !== undefined && !(typeof partition === 'number' && Number.isInteger(partition) && partition >= 0)) {
    throw new OperatorError('The partition must be a whole number.');
  }
  // A writer would create the topic, should it have been deleted since the page was opened.
  await freshTopic(client, topic);
  const writer = await TopicWriter.open(client, topic, { partition });
  await writer.write([record]);
  assert(writer.last !== null);
  return writer.last;
}
