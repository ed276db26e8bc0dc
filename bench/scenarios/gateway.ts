import { readFileSync } from 'node:fs';
import { SHAPES, type Shape } from '../load/shapes.js';
import { measureProducer, producerOn } from '../load/steps.js';
import { cost, rate } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';

/** A process's main thread has the process's own id. */
function mainThreadCpuMs(pid: number): number {
  return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, 'utf8'), 10) / 1e6;
}

/** The gateway's CPU for each record, and its part of the whole broker's. */
async function gatewayCost(trial: Trial, shape: Shape): Promise<{ microseconds: number; share: number }> {
  const pid = trial.local.pids[0] as number;
  const producer = await producerOn(trial, await trial.topic(shape.partitions), shape);
  const samples: number[] = [];
  producer.saturate();
  // The counter is read exactly as the window opens and as it closes.
  const window = await measureProducer(trial, producer, () => {
    samples.push(mainThreadCpuMs(pid));
    return producer.records;
  });
  await producer.ledger.verify(trial.client);
  const cpuMs = (samples[1] as number) - (samples[0] as number);
  return { microseconds: (cpuMs * 1000) / window.count, share: cpuMs / window.cpuMs };
}

export const gateway: Scenario = {
  name: 'gateway',
  summary: "the main thread's CPU alone under small and bulk, and what one core of it could feed (Linux)",
  needs: 'millrace',
  async run(trial) {
    const small = await gatewayCost(trial, SHAPES.small);
    const bulk = await gatewayCost(trial, SHAPES.bulk);
    const nanosecondsPerByte = (bulk.microseconds * 1000) / SHAPES.bulk.recordBytes;
    return [
      cost('CPU on small', small.microseconds, 'µs/request'),
      rate('ceiling on small', 1e6 / small.microseconds, 'requests/s'),
      rate('busy shards it feeds on small', (1 - small.share) / small.share, ''),
      cost('CPU on bulk', nanosecondsPerByte, 'ns/byte'),
      rate('ceiling on bulk', 1000 / nanosecondsPerByte, 'MB/s'),
      rate('busy shards it feeds on bulk', (1 - bulk.share) / bulk.share, ''),
    ];
  },
};
