import { InitProducerId } from '#ipc/kafka/apis/init-producer-id.js';
import { Produce } from '#ipc/kafka/apis/produce.js';
import { ErrorCode } from '#ipc/kafka/error-codes.js';
import { buildBatch } from '#ipc/records/build.js';
import { expectError } from './client.js';

/** What any request to a partition may get while leadership moves. */
export const RETRIABLE = [
  ErrorCode.notLeaderOrFollower,
  ErrorCode.leaderNotAvailable,
  ErrorCode.unknownTopicOrPartition,
  ErrorCode.requestTimedOut,
  ErrorCode.notEnoughReplicas,
  ErrorCode.notEnoughReplicasAfterAppend,
  ErrorCode.offsetNotAvailable,
  ErrorCode.kafkaStorageError,
];

/** An idempotent producer to one partition. */
export class SimulatedProducer {
  #sequence = 0;

  constructor(client, topic, partition, { producerId, producerEpoch }) {
    Object.assign(this, { client, topic, partition, producerId, producerEpoch });
  }

  static async create(client, topic, partition = 0) {
    const identity = await client.retry(async () => {
      const response = await client.sendToAny(InitProducerId, { transactionalId: null, transactionTimeoutMs: 0 });
      return response?.errorCode === 0 && response;
    });
    return new SimulatedProducer(client, topic, partition, identity);
  }

  /** The next batch in sequence, of `{ key, value }` records. */
  batch(records) {
    const { producerId, producerEpoch } = this;
    const baseSequence = this.#sequence;
    this.#sequence += records.length;
    return buildBatch({ records, timestamp: this.client.clock.now(), producerId, producerEpoch, baseSequence });
  }

  /** One attempt at one node. A lost response shows as a timeout. */
  async sendTo(nodeId, records) {
    const topicData = [{ name: this.topic, partitionData: [{ index: this.partition, records }] }];
    const response = await this.client.send(nodeId, Produce, { acks: -1, timeoutMs: 2000, topicData });
    return response?.responses[0].partitionResponses[0] ?? { errorCode: ErrorCode.requestTimedOut };
  }

  /**
   * Keeps up to five batches in flight until all are acknowledged, and resolves to their offsets. A batch may be
   * acknowledged more than once, and `onAcknowledged(index, offset)` hears of each time.
   */
  async send(batches, onAcknowledged = () => {}) {
    const { client, topic, partition } = this;
    const offsets = [];
    await client.retry(async () => {
      const first = offsets.length;
      const leader = await client.leaderOf(topic, partition);
      const attempts = batches.slice(first).map(async (batch, index) => {
        const result = await this.sendTo(leader, batch);
        if (result.errorCode === 0) onAcknowledged(first + index, result.baseOffset);
        return result;
      });
      for (const { errorCode, baseOffset } of await Promise.all(attempts)) {
        if (errorCode !== 0) {
          expectError(errorCode, RETRIABLE, `a write to ${topic}/${partition}`);
          client.forget();
          return false;
        }
        offsets.push(baseOffset);
      }
      return true;
    });
    return offsets;
  }
}
