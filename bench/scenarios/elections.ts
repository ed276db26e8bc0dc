import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { SHAPES } from '../load/shapes.js';
import { measureProducer, producerOn } from '../load/steps.js';
import { cost, throughput } from '../measure.js';
import type { Scenario } from '../scenario.js';

const IDLE_PARTITIONS = 100;
const SPINNERS_PER_CORE = 2;

export const elections: Scenario = {
  name: 'elections',
  summary: 'leader changes on three healthy nodes, under bulk and two busy threads for each core',
  plan: { nodes: 3 },
  needs: 'processes',
  async run(trial) {
    const busy = await trial.topic(SHAPES.bulk.partitions);
    const idle = await trial.topic(IDLE_PARTITIONS);
    const epochSum = async (): Promise<number> => {
      const { topics } = await trial.client.metadata([busy.name, idle.name]);
      return topics.flatMap(({ partitions }) => partitions).reduce((sum, { leaderEpoch }) => sum + leaderEpoch, 0);
    };
    const producer = await producerOn(trial, busy, SHAPES.bulk, { tolerant: true });
    const before = await epochSum();
    for (let count = SPINNERS_PER_CORE * availableParallelism(); count > 0; count--) {
      const spinner = new Worker('for (;;);', { eval: true });
      trial.defer(() => spinner.terminate());
    }
    producer.saturate();
    const window = await measureProducer(trial, producer);
    return [
      cost('leader changes', (await epochSum()) - before, ''),
      cost('refused batches', producer.refusals, ''),
      ...throughput(window, 'record'),
    ];
  },
};
