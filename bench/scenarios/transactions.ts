import { setTimeout as sleep } from 'node:timers/promises';
import type { TopicMetadata } from '../../ipc/client/client.js';
import { check, KafkaError } from '../../ipc/client/errors.js';
import { produceRequest, readPartition } from '../../ipc/client/records.js';
import { AddPartitionsToTxn } from '../../ipc/kafka/apis/add-partitions-to-txn.js';
import { EndTxn } from '../../ipc/kafka/apis/end-txn.js';
import { InitProducerId } from '../../ipc/kafka/apis/init-producer-id.js';
import { Produce } from '../../ipc/kafka/apis/produce.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { Field, sealBatch } from '../../ipc/records/batch.js';
import { ensure } from '../load/ledger.js';
import { randomBatch, SHAPES } from '../load/shapes.js';
import { measureSteps } from '../load/workers.js';
import type { Scenario, Trial } from '../scenario.js';

const PRODUCERS = 16;
const shape = { ...SHAPES.small, recordsPerBatch: 10 };
/** Versions of the flow in which a client adds partitions itself, which every broker speaks. */
const VERSIONS = { addPartitions: 3, produce: 9, end: 3 };

interface TransactionalProducer {
  committedRecords: number;
  transact(): Promise<void>;
}

/** One producer with a partition of its own. */
async function connect(trial: Trial, topic: TopicMetadata, partition: number): Promise<TransactionalProducer> {
  const { client } = trial;
  const transactionalId = trial.uniqueName();
  const { producerId, producerEpoch } = check(
    await client.callCoordinator('transaction', transactionalId, InitProducerId, { transactionalId }),
  );
  const coordinator = await trial.connect(() => client.coordinator('transaction', transactionalId));
  const leader = await trial.connect(() => client.leader(topic.name, partition));

  const records = randomBatch(shape, { producerId, producerEpoch, transactional: true });
  const addition = {
    v3AndBelowTransactionalId: transactionalId,
    v3AndBelowProducerId: producerId,
    v3AndBelowProducerEpoch: producerEpoch,
    v3AndBelowTopics: [{ name: topic.name, partitions: [partition] }],
  };
  const addPartition = async (): Promise<number> => {
    const response = await coordinator.call(AddPartitionsToTxn, addition, VERSIONS.addPartitions);
    return response.resultsByTopicV3AndBelow[0]?.resultsByPartition[0]?.partitionErrorCode as number;
  };
  const producer = {
    committedRecords: 0,
    async transact(): Promise<void> {
      // The last transaction's markers may still be on their way. The Java client would wait 20 ms here.
      let code = await addPartition();
      for (; code === ErrorCode.concurrentTransactions; code = await addPartition()) await sleep(1);
      if (code !== ErrorCode.none) throw new KafkaError(code);
      records.writeInt32BE(producer.committedRecords, Field.baseSequence);
      sealBatch(records);
      const request = produceRequest(topic, [{ index: partition, records }], transactionalId);
      await client.retry(async () => check(await leader.call(Produce, request, VERSIONS.produce)));
      const ending = { transactionalId, producerId, producerEpoch, committed: true };
      check(await coordinator.call(EndTxn, ending, VERSIONS.end));
      producer.committedRecords += shape.recordsPerBatch;
    },
  };
  return producer;
}

export const transactions: Scenario = {
  name: 'transactions',
  summary: `${PRODUCERS} producers, each committing transactions of ${shape.recordsPerBatch} small records`,
  async run(trial) {
    const topic = await trial.topic(PRODUCERS);
    const producers = await Promise.all(topic.partitions.map((_, index) => connect(trial, topic, index)));
    const steps = producers.map(({ transact }) => transact);
    const figures = await measureSteps(trial, 'commit', steps);
    for (const [partition, { committedRecords }] of producers.entries()) {
      // The last commit shows only once its marker is written.
      await trial.client.retry(async () => {
        const { length } = await readPartition(trial.client, topic.name, partition, { committedOnly: true });
        const finding = `partition ${partition} shows ${length} of ${committedRecords} committed records`;
        ensure(length <= committedRecords, finding);
        if (length < committedRecords) throw new KafkaError(ErrorCode.offsetNotAvailable, finding);
      });
    }
    return figures;
  },
};
