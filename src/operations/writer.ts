import murmurhash from 'murmurhash';
import type { Client } from '../../ipc/client/client.js';
import { check, KafkaError } from '../../ipc/client/errors.js';
import { produce } from '../../ipc/client/records.js';
import { awaitTopic } from '../../ipc/client/topics.js';
import { InitProducerId } from '../../ipc/kafka/apis/init-producer-id.js';
import { Metadata } from '../../ipc/kafka/apis/metadata.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import type { CompressionName } from '../../ipc/records/batch.js';
import { buildBatch, type NewRecord } from '../../ipc/records/build.js';

/** The seed of the Java client's partitioner. */
const MURMUR_SEED = 0x9747b28c;
const SEQUENCES = 2 ** 31;
/** Just under the default `max.message.bytes`. Text counts by its characters, so a batch may yet prove too large. */
const FIRST_BATCH_SIZE = 1_000_000;
const RECORD_OVERHEAD = 12;

export function partitionOfKey(key: Buffer | string, partitions: number): number {
  return (murmurhash.v2(typeof key === 'string' ? Buffer.from(key) : key, MURMUR_SEED) & 0x7fffffff) % partitions;
}

function sizeOf({ key, value, headers }: NewRecord): number {
  let size = RECORD_OVERHEAD + (key?.length ?? 0) + (value?.length ?? 0);
  for (const header of headers ?? []) size += RECORD_OVERHEAD + header.key.length + (header.value?.length ?? 0);
  return size;
}

export interface WriterOptions {
  /** Left out, keys choose the partition, and records without one take the partitions in turns. */
  readonly partition?: number;
  readonly compression?: CompressionName;
}

/** An idempotent producer for one topic: through retries and failovers, each record is stored once and in order. */
export class TopicWriter {
  /** Records that were acknowledged. */
  written = 0;
  /** Where the latest batch went. */
  last: { readonly partition: number; readonly offset: number } | null = null;
  private readonly sequences: number[];
  private turn: number;
  private batchSize = FIRST_BATCH_SIZE;

  /** Creates the topic if the broker's `auto.create.topics.enable` allows it. */
  static async open(client: Client, topic: string, options: WriterOptions = {}): Promise<TopicWriter> {
    // Not `client.call`, which would wait for a leader of every partition.
    const partitions = await client.retry(async () => {
      const request = { topics: [{ name: topic }], allowAutoTopicCreation: true };
      const [found] = (await (await client.anyNode()).call(Metadata, request)).topics;
      if (found?.errorCode === ErrorCode.none) return found.partitions.length;
      throw new KafkaError(found?.errorCode ?? ErrorCode.unknownTopicOrPartition, `topic "${topic}"`);
    });
    const { partition } = options;
    if ((partition ?? 0) >= partitions) {
      throw new KafkaError(ErrorCode.unknownTopicOrPartition, `topic "${topic}" ends at partition ${partitions - 1}`);
    }
    await awaitTopic(client, topic, partition === undefined ? undefined : [partition]);
    return new TopicWriter(client, topic, partitions, check(await client.call(InitProducerId, {})), options);
  }

  private constructor(
    private readonly client: Client,
    private readonly topic: string,
    private readonly partitions: number,
    private readonly identity: { readonly producerId: number; readonly producerEpoch: number },
    private readonly options: WriterOptions,
  ) {
    this.sequences = new Array(partitions).fill(0);
    this.turn = Math.floor(Math.random() * partitions);
  }

  /** Resolves once all are stored. One call must end before the next begins. */
  async write(records: readonly NewRecord[]): Promise<void> {
    const { partition } = this.options;
    const keyless = partition ?? this.turn++ % this.partitions;
    const byPartition = new Map<number, NewRecord[]>();
    for (const record of records) {
      const key = partition === undefined ? (record.key ?? null) : null;
      const chosen = key === null ? keyless : partitionOfKey(key, this.partitions);
      if (!byPartition.get(chosen)?.push(record)) byPartition.set(chosen, [record]);
    }
    // All are left to finish, so that `written` is final when a failure is reported.
    for (const outcome of await Promise.allSettled([...byPartition].map((share) => this.writePartition(...share)))) {
      if (outcome.status === 'rejected') throw outcome.reason;
    }
  }

  private async writePartition(partition: number, records: readonly NewRecord[]): Promise<void> {
    for (let start = 0; start < records.length;) {
      let size = sizeOf(records[start] as NewRecord);
      let end = start + 1;
      for (; end < records.length; end++) {
        const added = sizeOf(records[end] as NewRecord);
        if (size + added > this.batchSize) break;
        size += added;
      }
      try {
        await this.writeBatch(partition, records.slice(start, end));
        start = end;
      } catch (error) {
        if (!(error instanceof KafkaError && error.code === ErrorCode.messageTooLarge && end - start > 1)) throw error;
        this.batchSize = Math.min(this.batchSize, size / 2);
      }
    }
  }

  private async writeBatch(partition: number, records: readonly NewRecord[]): Promise<void> {
    const { producerId, producerEpoch } = this.identity;
    const baseSequence = this.sequences[partition] as number;
    const header = { producerId, producerEpoch, baseSequence, compression: this.options.compression };
    const batch = buildBatch({ ...header, records, timestamp: Date.now() });
    this.last = { partition, offset: await produce(this.client, this.topic, partition, batch) };
    this.sequences[partition] = (baseSequence + records.length) % SEQUENCES;
    this.written += records.length;
  }
}
