import { Latencies, type Measurement, observe, throughput } from '../measure.js';
import type { Trial } from '../scenario.js';

/** Has each worker repeat its step for the trial's time. For loads whose requests differ from one step to the next. */
export async function measureSteps(
  trial: Trial,
  item: string,
  workers: readonly (() => Promise<unknown>)[],
): Promise<Measurement[]> {
  const latencies = new Latencies();
  let steps = 0;
  let isRunning = true;
  const working = Promise.all(
    workers.map(async (step) => {
      for (; isRunning; steps++) {
        const startMs = performance.now();
        await step();
        latencies.record(performance.now() - startMs);
      }
    }),
  );
  try {
    await Promise.race([trial.leadIn(), working]);
    latencies.reset();
    const counter = (): number => steps;
    const window = await observe(trial.cluster.pids, counter, () => trial.durationOf(counter, working));
    return [...throughput(window, item), ...latencies.measurements()];
  } finally {
    isRunning = false;
    await working;
  }
}
