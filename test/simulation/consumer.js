import { Fetch } from '#ipc/kafka/apis/fetch.js';
import { ListOffsets } from '#ipc/kafka/apis/list-offsets.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { endOffset } from '#ipc/records/batch.js';
import { batchesOf, readRecords } from '#ipc/records/read.js';
import { expectError } from './client.js';
import { RETRIABLE } from './producer.js';

export const LATEST = -1;
export const EARLIEST = -2;

/** Reads one partition. `isolationLevel` is 1 for read_committed. */
export class SimulatedConsumer {
  constructor(client, topic, partition = 0, isolationLevel = 0) {
    Object.assign(this, { client, topic, partition, isolationLevel });
  }

  /** One attempt at one node: the partition's response, with `stored` records from `offset` on, and the `next` offset. */
  async fetchFrom(nodeId, offset, { maxWaitMs = 0, maxBytes = 1 << 20 } = {}) {
    const { topic, partition, isolationLevel } = this;
    const topics = [{ topic, partitions: [{ partition, fetchOffset: offset, partitionMaxBytes: maxBytes }] }];
    const response = await this.client.send(nodeId, Fetch, { maxWaitMs, minBytes: 1, isolationLevel, topics });
    const fetched = response?.responses[0]?.partitions[0];
    if (fetched === undefined) return { errorCode: ErrorCode.requestTimedOut, stored: [], next: offset };
    const last = [...batchesOf(fetched.records)].at(-1);
    const stored = [...readRecords(fetched.records)].filter((record) => record.offset >= offset);
    return { ...fetched, stored, next: last === undefined ? offset : endOffset(last) };
  }

  /** Retries until the leader gives data or says that the offset is out of range. */
  fetch(offset, options) {
    return this.#askLeader((leader) => this.fetchFrom(leader, offset, options), ErrorCode.offsetOutOfRange);
  }

  /** `timestamp` may be LATEST or EARLIEST. */
  async listOffset(timestamp) {
    const { client, topic, partition, isolationLevel } = this;
    const topics = [{ name: topic, partitions: [{ partitionIndex: partition, timestamp }] }];
    const { offset } = await this.#askLeader(async (leader) => {
      const response = await client.send(leader, ListOffsets, { isolationLevel, topics, timeoutMs: 2000 });
      return response?.topics[0].partitions[0] ?? { errorCode: ErrorCode.requestTimedOut };
    });
    return offset;
  }

  /** Every record from the log start to the present end. */
  async readAll() {
    const end = await this.listOffset(LATEST);
    const records = [];
    for (let offset = await this.listOffset(EARLIEST); offset < end;) {
      const { errorCode, stored, next } = await this.fetch(offset, { maxWaitMs: 100 });
      records.push(...stored);
      offset = errorCode === 0 ? next : await this.listOffset(EARLIEST);
    }
    return records;
  }

  #askLeader(ask, definiteError = 0) {
    const { client, topic, partition } = this;
    return client.retry(async () => {
      const result = await ask(await client.leaderOf(topic, partition));
      if (result.errorCode === 0 || result.errorCode === definiteError) return result;
      expectError(result.errorCode, RETRIABLE, `a read of ${topic}/${partition}`);
      client.forget();
      return null;
    });
  }
}
