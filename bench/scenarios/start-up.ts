import { setTimeout as sleep } from 'node:timers/promises';
import { awaitTopic } from '../../ipc/client/topics.js';
import { ensure } from '../load/ledger.js';
import { filledTopic } from '../load/steps.js';
import { cost, memory, usageOf } from '../measure.js';
import type { Scenario, Trial } from '../scenario.js';

const SETTLE_MS = 2000;
const SMALL_STORE_BYTES = 400e6;

export const startUp: Scenario = {
  name: 'start-up',
  summary: 'from starting the process on an empty directory to its first Metadata answer, and memory when idle',
  needs: 'processes',
  fresh: true,
  async run({ local }) {
    await sleep(SETTLE_MS);
    return [cost('ready', local.startMs, 'ms'), memory('idle memory', await usageOf(local.pids))];
  },
};

/** Kills every node, and returns how many milliseconds pass from their start until `topic` serves all that it had. */
export async function crashAndRecover(trial: Trial, topic: string, ends: readonly number[]): Promise<number> {
  await trial.local.kill();
  const startMs = performance.now();
  await trial.local.launch();
  const recovered = await awaitTopic(trial.client, topic);
  const elapsedMs = performance.now() - startMs;
  ensure(recovered.join() === ends.join(), 'partitions end elsewhere after the restart');
  return elapsedMs;
}

export const storedStartUp: Scenario = {
  name: 'stored-start-up',
  summary: 'serving again after kill -9, with some data stored and with ten times as much',
  needs: 'processes',
  fresh: true,
  async run(trial) {
    const bytes = Math.min(SMALL_STORE_BYTES, trial.budgetBytes / 10);
    const timeWith = async (addedBytes: number): Promise<number> => {
      const { topic, ends } = await filledTopic(trial, addedBytes);
      return crashAndRecover(trial, topic.name, ends);
    };
    const [smallMs, largeMs] = [await timeWith(bytes), await timeWith(9 * bytes)];
    const label = (factor: number): string => `with ${Math.round((factor * bytes) / 1e6)} MB`;
    return [cost(label(10), largeMs, 'ms'), cost(label(1), smallMs, 'ms')];
  },
};
