/** The soak's clients. Each checks everything that it gets, and throws a `CheckFailed` at the first wrong thing. */
import { randomBytes, randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../ipc/client/client.js';
import { check, KafkaError } from '../../ipc/client/errors.js';
import { fetchPartitions, produce, visibleRecords } from '../../ipc/client/records.js';
import { EARLIEST, LATEST, listOffsets } from '../../ipc/client/topics.js';
import { OperatorError } from '../../ipc/errors.js';
import { InitProducerId } from '../../ipc/kafka/apis/init-producer-id.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { buildBatch } from '../../ipc/records/build.js';
import { transferLeadership } from '../../src/operations/partitions.js';
import { CheckFailed } from '../load/ledger.js';

export const TOPIC = 'soak';
export const RECORD_BYTES = 128_000;
const WRITERS = 4;
/** A prime, so that records far apart in either direction rarely share their bytes. */
const NOISE_PLACES = 1_000_003;
const TRANSFER_PAUSE_MS = 500;

export interface LoadOptions {
  readonly partitions: number;
  readonly recordsPerSecond: number;
  /** Without tiering, retention removes records, so readers may find them gone. */
  readonly keepsEverything: boolean;
}

export class Load {
  readonly counts = { written: 0, readAtRandom: 0, readInOrder: 0, passes: 0, transfers: 0 };
  isRunning = true;
  /** By partition: the offset after the last acknowledged record. */
  private readonly ends: number[];
  private readonly noise = randomBytes(NOISE_PLACES + RECORD_BYTES);

  constructor(
    private readonly client: Client,
    private readonly options: LoadOptions,
  ) {
    this.ends = new Array(options.partitions).fill(0);
  }

  /** Resolves once `isRunning` has been cleared and every client has ended. */
  async run(): Promise<void> {
    const writers = Array.from({ length: Math.min(WRITERS, this.ends.length) }, (_, lane) => this.write(lane));
    const readers = [this.readAtRandom(), this.readAtRandom(), this.readAtRandom(), this.readOverAndOver()];
    await Promise.all([...writers, ...readers, this.moveLeaders()]);
  }

  /** Reads everything once more at full speed, and checks that nothing follows what was acknowledged. */
  async verify(): Promise<void> {
    const ends = await listOffsets(this.client, TOPIC, LATEST);
    for (const [partition, end] of this.ends.entries()) {
      if (ends[partition] !== end)
        throw new CheckFailed(`partition ${partition} ends at ${ends[partition]}, not ${end}`);
      for (let offset = 0; offset < end;) offset = (await this.read(partition, offset)).next;
    }
  }

  /** What belongs at an offset follows from its place alone, so a gap, a duplicate and a swap all show. */
  private recordAt(partition: number, offset: number): { key: string; value: Buffer } {
    const from = (partition * 7919 + offset * 104_729) % NOISE_PLACES;
    return { key: `${partition}/${offset}`, value: this.noise.subarray(from, from + RECORD_BYTES) };
  }

  private pause(records: number, shareOfRate: number): Promise<void> {
    return sleep((1000 * Math.max(1, records)) / (this.options.recordsPerSecond * shareOfRate));
  }

  private async write(lane: number): Promise<void> {
    const { client, ends } = this;
    const request = { transactionalId: null, transactionTimeoutMs: 0 };
    const { producerId, producerEpoch } = check(await client.call(InitProducerId, request));
    const own = [...ends.keys()].filter((partition) => partition % WRITERS === lane);
    while (this.isRunning) {
      const paced = this.pause(1, 1 / WRITERS);
      const partition = own[randomInt(own.length)] as number;
      const end = ends[partition] as number;
      const records = [this.recordAt(partition, end)];
      const batch = buildBatch({ records, timestamp: Date.now(), producerId, producerEpoch, baseSequence: end });
      const offset = await produce(client, TOPIC, partition, batch);
      if (offset !== end) throw new CheckFailed(`record ${end} of partition ${partition} was given offset ${offset}`);
      ends[partition] = end + 1;
      this.counts.written++;
      await paced;
    }
  }

  private async read(partition: number, from: number): Promise<{ count: number; next: number }> {
    const fetching = fetchPartitions(this.client, TOPIC, new Map([[partition, from]]), { maxWaitMs: 100 });
    const fetched = await fetching.catch((error) => {
      if (error instanceof KafkaError && error.code === ErrorCode.offsetOutOfRange) return null;
      throw error;
    });
    if (fetched === null) return { count: 0, next: await this.startPast(partition, from) };

    const records = fetched.flatMap((each) => visibleRecords(each, from).records);
    for (const [index, { offset, key, value }] of records.entries()) {
      const expected = this.recordAt(partition, from + index);
      if (offset !== from + index || String(key) !== expected.key || !value?.equals(expected.value)) {
        throw new CheckFailed(
          `record ${expected.key} was expected, but offset ${offset} with key ${key} came, or other bytes`,
        );
      }
    }
    return { count: records.length, next: from + records.length };
  }

  private async startPast(partition: number, offset: number): Promise<number> {
    const start = (await listOffsets(this.client, TOPIC, EARLIEST, { partitions: [partition] }))[partition] as number;
    if (!this.options.keepsEverything && start > offset) return start;
    throw new CheckFailed(`offset ${offset} of partition ${partition} is out of range, and the log starts at ${start}`);
  }

  private async readAtRandom(): Promise<void> {
    while (this.isRunning) {
      const partition = randomInt(this.ends.length);
      const end = this.ends[partition] as number;
      const { count } = end === 0 ? { count: 0 } : await this.read(partition, randomInt(end));
      this.counts.readAtRandom += count;
      await this.pause(count, 1 / 3);
    }
  }

  private async readOverAndOver(): Promise<void> {
    while (this.isRunning) {
      for (const [partition, end] of this.ends.entries()) {
        for (let offset = 0; offset < end && this.isRunning;) {
          const { count, next } = await this.read(partition, offset);
          this.counts.readInOrder += count;
          offset = next;
          await this.pause(count, 3);
        }
      }
      if (this.isRunning) this.counts.passes++;
      await this.pause(1, 1);
    }
  }

  private async moveLeaders(): Promise<void> {
    while (this.isRunning) {
      const { partitions } = await this.client.retry(() => this.client.topic(TOPIC));
      const { partitionIndex, leaderId, isrNodes } = partitions[randomInt(partitions.length)] as (typeof partitions)[0];
      const others = isrNodes.filter((node) => node !== leaderId);
      if (others.length > 0) {
        // A follower that has just fallen behind is refused, which is no fault.
        await transferLeadership(this.client, TOPIC, partitionIndex, others[randomInt(others.length)] as number).then(
          () => this.counts.transfers++,
          (error) => (error instanceof OperatorError ? null : Promise.reject(error)),
        );
      }
      await sleep(TRANSFER_PAUSE_MS);
    }
  }
}
