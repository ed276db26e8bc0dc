import { EMPTY } from '../codec/bytes.js';
import { Fetch } from '../kafka/apis/fetch.js';
import { Produce } from '../kafka/apis/produce.js';
import { baseOffset, endOffset, isControl, isTransactional, producerId } from '../records/batch.js';
import { batchesOf, readRecords, type StoredRecord } from '../records/read.js';
import type { Client, TopicMetadata } from './client.js';
import type { Request, Response } from './connection.js';
import { EARLIEST, LATEST, listOffsets } from './topics.js';

export type FetchedPartition = Response<typeof Fetch>['responses'][number]['partitions'][number];

export interface FetchOptions {
  readonly maxWaitMs?: number;
  readonly maxBytes?: number;
  readonly partitionMaxBytes?: number;
  readonly committedOnly?: boolean;
}

const DEFAULT_MAX_BYTES = 50 << 20;

/** Older versions name the topic and newer ones give its id, so these requests carry both. */
export function produceRequest(
  { name, topicId }: TopicMetadata,
  partitionData: readonly { index: number; records: Buffer }[],
  transactionalId?: string,
): Request<typeof Produce> {
  return { transactionalId, timeoutMs: 20_000, topicData: [{ name, topicId, partitionData }] };
}

export function fetchRequest(
  { name, topicId }: TopicMetadata,
  positions: readonly { partition: number; fetchOffset: number }[],
  { maxWaitMs = 0, maxBytes = DEFAULT_MAX_BYTES, partitionMaxBytes, committedOnly = false }: FetchOptions = {},
): Request<typeof Fetch> {
  const partitions = positions.map((position) => ({ ...position, partitionMaxBytes }));
  const isolationLevel = Number(committedOnly);
  return { maxWaitMs, minBytes: 1, maxBytes, isolationLevel, topics: [{ topic: name, topicId, partitions }] };
}

/** Writes one batch and returns its first offset. A retry repeats the batch unless it carries a producer id. */
export async function produce(
  client: Client,
  topic: string,
  partition: number,
  batch: Buffer,
  transactionalId?: string,
): Promise<number> {
  const [response] = await client.askLeaders(topic, [partition], (leader, _, metadata) =>
    leader.call(Produce, produceRequest(metadata, [{ index: partition, records: batch }], transactionalId)),
  );
  return response?.responses[0]?.partitionResponses[0]?.baseOffset as number;
}

/** One fetch from each leader. `offsets` maps partitions to where they are read from. */
export async function fetchPartitions(
  client: Client,
  topic: string,
  offsets: ReadonlyMap<number, number>,
  options?: FetchOptions,
): Promise<FetchedPartition[]> {
  const responses = await client.askLeaders(topic, [...offsets.keys()], (leader, led, metadata) => {
    const positions = led.map((partition) => ({ partition, fetchOffset: offsets.get(partition) as number }));
    return leader.call(Fetch, fetchRequest(metadata, positions, options));
  });
  return responses.flatMap((response) => response.responses).flatMap(({ partitions }) => partitions);
}

/**
 * What an application sees of a fetch at `offset`: no markers and no aborted records. It ends before the first record
 * that `wants` refuses. `next` is where to go on.
 */
export function visibleRecords(
  fetched: FetchedPartition,
  offset: number,
  wants: (record: StoredRecord) => boolean = () => true,
  mostHeaders = Infinity,
): { records: StoredRecord[]; next: number } {
  const aborts = (fetched.abortedTransactions ?? []).toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<number>();
  const records: StoredRecord[] = [];
  let next = offset;
  for (const batch of batchesOf(fetched.records ?? EMPTY)) {
    next = endOffset(batch);
    while ((aborts.at(-1)?.firstOffset ?? Infinity) <= baseOffset(batch)) aborting.add(aborts.pop()?.producerId ?? -1);
    if (isControl(batch)) aborting.delete(producerId(batch));
    else if (!(isTransactional(batch) && aborting.has(producerId(batch)))) {
      for (const record of readRecords(batch, mostHeaders)) {
        if (record.offset < offset) continue;
        if (!wants(record)) return { records, next: record.offset };
        records.push(record);
      }
    }
  }
  return { records, next };
}

/** Every record of a partition, from its start (or `from`) to at least its present end. */
export async function readPartition(
  client: Client,
  topic: string,
  partition: number,
  options: { readonly from?: number; readonly committedOnly?: boolean } = {},
): Promise<StoredRecord[]> {
  const { from, committedOnly } = options;
  const find = async (timestamp: number): Promise<number> =>
    (await listOffsets(client, topic, timestamp, { partitions: [partition], committedOnly }))[partition] as number;
  const pieces: StoredRecord[][] = [];
  for (let offset = from ?? (await find(EARLIEST)), end = await find(LATEST); offset < end;) {
    const offsets = new Map([[partition, offset]]);
    for (const fetched of await fetchPartitions(client, topic, offsets, { committedOnly, maxWaitMs: 100 })) {
      const { records, next } = visibleRecords(fetched, offset);
      pieces.push(records);
      offset = next;
    }
  }
  return pieces.flat();
}
