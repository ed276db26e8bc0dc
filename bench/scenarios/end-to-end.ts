import { SHAPES } from '../load/shapes.js';
import { consumerOn, measureProducer, producerOn } from '../load/steps.js';
import { Latencies, throughput } from '../measure.js';
import type { Scenario } from '../scenario.js';

/** With one connection to a partition, the order of sending is the order of offsets, and records need no clock. */
const shape = { ...SHAPES.small, connections: SHAPES.small.partitions };

export const endToEnd: Scenario = {
  name: 'end-to-end',
  summary: "from a producer's write to a consumer's read, for small records in an open loop at --rate",
  async run(trial) {
    const topic = await trial.topic(shape.partitions);
    const sentAtMs = topic.partitions.map((): number[] => []);
    const producer = await producerOn(trial, topic, shape, {
      onSent: ([partition], atMs) => sentAtMs[partition as number]?.push(atMs),
    });
    const latencies = new Latencies();
    const consumer = await consumerOn(trial, topic, 1, (partition, offset) =>
      latencies.record(performance.now() - (sentAtMs[partition]?.[offset] as number)),
    );
    consumer.start();
    producer.pace(trial.options.rate);
    await trial.leadIn();
    latencies.reset();
    const window = await measureProducer(trial, producer, () => consumer.records);
    await consumer.finish(producer.ledger.ends());
    return [...latencies.measurements('end-to-end ').reverse(), ...throughput(window, 'record')];
  },
};
