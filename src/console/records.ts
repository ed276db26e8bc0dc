/** The record browser and the form that produces a record. */
import assert from 'node:assert';
import type { Client } from '../../ipc/client/client.js';
import { type FetchedPartition, fetchPartitions, visibleRecords } from '../../ipc/client/records.js';
import { OperatorError } from '../../ipc/errors.js';
import type { StoredRecord } from '../../ipc/records/read.js';
import { locate, POSITION_FORMS, parsePosition } from '../operations/positions.js';
import { isObject, type JsonRecord, recordFromJson, recordToJson } from '../operations/record-json.js';
import { freshTopic } from '../operations/topics.js';
import { TopicWriter } from '../operations/writer.js';
import { MAX_MERGED_PARTITIONS, type RecordsView, ROWS_PER_PAGE } from './contract.js';

/** One larger record still comes whole. */
const PAGE_BYTES = 1 << 20;
const FETCH_BYTES = 4 * PAGE_BYTES;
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

/** How far one partition has been read. */
interface Lane {
  readonly partition: number;
  readonly end: number;
  offset: number;
  /** Of the records that were read, whether or not they came onto the page. */
  offsets: number[];
  /** Where the reading ended. */
  next: number;
}

/** Up to a page of records, in the order in which they are shown. */
interface Run {
  readonly rows: readonly { readonly record: JsonRecord; readonly bytes: number }[];
  /** More follow, which may be older than what other runs have left. */
  readonly isCut: boolean;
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
    return { partition, end, offset, offsets: [], next: offset };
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

function readLane(lane: Lane, fetched: FetchedPartition): Run {
  // Counted as they inflate, since a small fetch can hold a great deal.
  let [count, bytes] = [0, 0];
  const wants = (record: StoredRecord): boolean => {
    if (count++ === ROWS_PER_PAGE || bytes >= PAGE_BYTES) return false;
    bytes += bytesOf(record);
    return true;
  };
  const { records, next } = visibleRecords(fetched, lane.offset, wants, MOST_HEADERS);
  lane.offsets = records.map(({ offset }) => offset);
  lane.next = next;
  const rows = records.map((record) => ({ record: recordToJson(lane.partition, record), bytes: bytesOf(record) }));
  return { rows, isCut: rows.length > 0 && next < lane.end };
}

/** Takes the older of the runs' first records each time, so that every partition stays in its own order. */
function merge(first: Run, second: Run): Run {
  const [left, right] = [[...first.rows], [...second.rows]];
  const timeOf = (rest: Run['rows']): number => rest[0]?.record.timestamp ?? Infinity;
  const rows: Run['rows'][number][] = [];
  for (let bytes = 0; rows.length < ROWS_PER_PAGE && bytes < PAGE_BYTES;) {
    if ((first.isCut && left.length === 0) || (second.isCut && right.length === 0)) break;
    const row = (timeOf(right) < timeOf(left) ? right : left).shift();
    if (row === undefined) return { rows, isCut: false };
    rows.push(row);
    bytes += row.bytes;
  }
  return { rows, isCut: true };
}

/** A fetch leaves out the partitions whose batches no longer fit, so those are asked for again. */
async function readPage(client: Client, topic: string, lanes: readonly Lane[]): Promise<JsonRecord[]> {
  let page: Run = { rows: [], isCut: false };
  for (let unread = lanes.filter(({ offset, end }) => offset < end); unread.length > 0;) {
    const offsets = new Map(unread.map(({ partition, offset }) => [partition, offset]));
    const partitionMaxBytes = Math.min(PAGE_BYTES, Math.floor(FETCH_BYTES / unread.length));
    const limits = { committedOnly: true, maxBytes: FETCH_BYTES, partitionMaxBytes };
    for (const fetched of await fetchPartitions(client, topic, offsets, limits)) {
      const lane = unread.find(({ partition }) => partition === fetched.partitionIndex);
      if (lane !== undefined) page = merge(page, readLane(lane, fetched));
    }
    unread = unread.filter(({ offset, next }) => next <= offset);
    if (unread.length === offsets.size) break;
  }
  return page.rows.map(({ record }) => record);
}

/** One page of committed records. Following the cursors shows every record once. */
export async function browseRecords(client: Client, topic: string, query: RecordsQuery): Promise<RecordsView> {
  const { lanes, skipped } = await openLanes(client, topic, query);
  const records = await readPage(client, topic, lanes);
  for (const lane of lanes) {
    const shown = records.filter(({ partition }) => partition === lane.partition).length;
    lane.offset = lane.offsets[shown] ?? lane.next;
  }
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
