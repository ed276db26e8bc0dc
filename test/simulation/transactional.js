import { AddOffsetsToTxn } from '#ipc/kafka/apis/add-offsets-to-txn.js';
import { AddPartitionsToTxn } from '#ipc/kafka/apis/add-partitions-to-txn.js';
import { EndTxn } from '#ipc/kafka/apis/end-txn.js';
import { InitProducerId } from '#ipc/kafka/apis/init-producer-id.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { TxnOffsetCommit } from '#ipc/kafka/apis/txn-offset-commit.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { isControl, isTransactional, producerId } from '#ipc/records/batch.js';
import { buildBatch } from '#ipc/records/build.js';
import { batchesOf, readRecords } from '#ipc/records/read.js';
import { readMarker } from '#storage/records/marker.js';
import { RETRIABLE } from './producer.js';

const PASSING = [
  ...RETRIABLE,
  ErrorCode.notCoordinator,
  ErrorCode.coordinatorNotAvailable,
  ErrorCode.coordinatorLoadInProgress,
  ErrorCode.concurrentTransactions,
];

/** A transactional producer. Each method retries until it has a definite answer, and resolves to that. */
export class TransactionalProducer {
  producerId = -1;
  producerEpoch = -1;
  #sequences = new Map();
  #added = new Set();

  /** With `raisesEpochs`, it speaks KIP-890. */
  constructor(client, transactionalId, { raisesEpochs = false, timeoutMs = 60_000 } = {}) {
    Object.assign(this, { client, transactionalId, raisesEpochs, timeoutMs });
  }

  get identity() {
    return { transactionalId: this.transactionalId, producerId: this.producerId, producerEpoch: this.producerEpoch };
  }

  async init() {
    return this.#adopt(await this.#coordinate(InitProducerId, { transactionTimeoutMs: this.timeoutMs }, 5));
  }

  async add(topic, partition) {
    const { transactionalId, producerId: id, producerEpoch } = this;
    const request = {
      v3AndBelowTransactionalId: transactionalId,
      v3AndBelowProducerId: id,
      v3AndBelowProducerEpoch: producerEpoch,
      v3AndBelowTopics: [{ name: topic, partitions: [partition] }],
    };
    const pick = (response) => ({
      errorCode: response.resultsByTopicV3AndBelow[0].resultsByPartition[0].partitionErrorCode,
    });
    const result = await this.#coordinate(AddPartitionsToTxn, request, 3, pick);
    if (result.errorCode === 0) this.#added.add(`${topic}/${partition}`);
    return result;
  }

  /** Adds the partition first where the older flow needs that. */
  async write(topic, partition, values) {
    const added = this.raisesEpochs || this.#added.has(`${topic}/${partition}`) || (await this.add(topic, partition));
    return added.errorCode ? added : this.send(topic, partition, values);
  }

  async send(topic, partition, values) {
    const { client, transactionalId } = this;
    const key = `${topic}/${partition}`;
    const baseSequence = this.#sequences.get(key) ?? 0;
    const header = { ...this.identity, baseSequence, transactional: true, timestamp: client.clock.now() };
    const records = buildBatch({ ...header, records: values.map((value) => ({ key: value, value })) });
    const request = {
      transactionalId,
      timeoutMs: 2000,
      topicData: [{ name: topic, partitionData: [{ index: partition, records }] }],
    };
    const result = await this.#definite(
      async () =>
        client.send(await client.leaderOf(topic, partition), Produce, request, {
          version: this.raisesEpochs ? 12 : 11,
        }),
      (response) => response.responses[0].partitionResponses[0],
    );
    if (result.errorCode === 0) this.#sequences.set(key, baseSequence + values.length);
    return result;
  }

  async commitOffset(groupId, topic, committedOffset) {
    const { client } = this;
    const added = this.raisesEpochs || (await this.#coordinate(AddOffsetsToTxn, { groupId }, 3));
    if (added.errorCode) return added;
    const request = {
      ...this.identity,
      groupId,
      topics: [{ name: topic, partitions: [{ partitionIndex: 0, committedOffset }] }],
    };
    return this.#definite(
      async () =>
        client.send(await client.coordinatorOf(groupId), TxnOffsetCommit, request, {
          version: this.raisesEpochs ? 5 : 3,
        }),
      (response) => response.topics[0].partitions[0],
    );
  }

  async end(committed) {
    this.#added.clear();
    const result = await this.#coordinate(EndTxn, { committed }, this.raisesEpochs ? 5 : 3);
    return this.raisesEpochs ? this.#adopt(result) : result;
  }

  #adopt(result) {
    if (result.errorCode !== 0) return result;
    Object.assign(this, { producerId: result.producerId, producerEpoch: result.producerEpoch });
    this.#sequences.clear();
    this.#added.clear();
    return result;
  }

  #coordinate(api, fields, version, pick = (response) => response) {
    const { client, transactionalId } = this;
    const request = { ...this.identity, ...fields };
    return this.#definite(
      async () => client.send(await client.coordinatorOf(transactionalId, 1), api, request, { version }),
      pick,
    );
  }

  #definite(attempt, pick) {
    return this.client.retry(async () => {
      const response = await attempt();
      const result = response && pick(response);
      if (result !== null && !PASSING.includes(result.errorCode)) return result;
      this.client.forget();
      return null;
    });
  }
}

/** The records of a read_committed fetch that a consumer would hand on. */
export function committedRecords({ records, abortedTransactions }, from) {
  const aborted = abortedTransactions.toSorted((a, b) => a.firstOffset - b.firstOffset);
  const aborting = new Set();
  return [...batchesOf(records)].flatMap((batch) => {
    while (aborted[0]?.firstOffset <= Number(batch.readBigInt64BE(0))) aborting.add(aborted.shift().producerId);
    if (isControl(batch) && readMarker(batch)?.commit === false) aborting.delete(producerId(batch));
    if (isTransactional(batch) && aborting.has(producerId(batch))) return [];
    return [...readRecords(batch)].filter(({ offset }) => offset >= from);
  });
}

/** What a read_committed `SimulatedConsumer` sees from `from` up to the last stable offset, in small fetches. */
export async function readCommitted(consumer, from = 0) {
  const values = [];
  for (let offset = from, end = await consumer.listOffset(-1); offset < end;) {
    const fetched = await consumer.fetch(offset, { maxWaitMs: 100, maxBytes: 1500 });
    if (fetched.errorCode !== 0) return null;
    values.push(...committedRecords(fetched, offset).map(({ value }) => String(value)));
    offset = fetched.next;
  }
  return values;
}
