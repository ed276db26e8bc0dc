import assert from 'node:assert';
import t from 'tap';
import { StorageNode } from '../support/store.js';
import { Workload } from './workload.js';

const STEP_COUNT = 70;
/** `STORAGE_SEEDS=20` tries more workloads. `RECOVERY_STRIDE=1` cuts every recovery at every operation, in minutes. */
const SEED_COUNT = Number(process.env.STORAGE_SEEDS ?? 1);
const RECOVERY_STRIDE = Number(process.env.RECOVERY_STRIDE ?? 23);
const timeout = 3_600_000;
t.setTimeout(timeout);

/** Runs `task` until it ends or the disk is cut. True if it ended. */
async function runUntilCut(node, task) {
  let outcome = null;
  task.then(
    () => {
      outcome = {};
    },
    (error) => {
      outcome = { error };
    },
  );
  await node.clock.until(() => outcome !== null || node.disk.isHalted);
  if (outcome?.error) throw outcome.error;
  assert.deepEqual(node.failures, []);
  return outcome !== null;
}

/** Nothing of the last run goes on, since its clock is never wound again. */
function reboot(node, cut) {
  const next = new StorageNode({ seed: cut });
  node.disk = (cut % 4 === 0 ? node.disk.crash() : node.disk.powerLoss()).withClock(next.clock);
  node.clock = next.clock;
}

for (let seed = 1; seed <= SEED_COUNT; seed++) {
  t.test(
    `workload ${seed} loses nothing when cut at any operation, and again while it recovers`,
    { timeout },
    async (t) => {
      let cut = 1;
      let recoveryCuts = 0;
      for (let hasEnded = false; !hasEnded; cut++) {
        const node = new StorageNode({ seed });
        const workload = new Workload(node, seed, STEP_COUNT);
        node.disk.cutAt = cut;
        hasEnded = await runUntilCut(node, workload.run());
        try {
          for (let again = 1 + (cut % RECOVERY_STRIDE); ; again += RECOVERY_STRIDE, recoveryCuts++) {
            reboot(node, cut + again);
            node.disk.cutAt = again;
            if (await runUntilCut(node, node.open(1 + ((cut + again) % 3)))) break;
          }
          await node.restart('powerLoss');
          await node.run(workload.verify());
          await node.run(node.store.close());
          const listed = [...node.store.logs.values()].flatMap(({ segments }) => segments.map(({ file }) => file.path));
          for (const path of node.segmentFiles()) assert(listed.includes(path), `${path} was left behind`);
        } catch (error) {
          throw new Error(`after a cut at operation ${cut}: ${error.stack}`);
        }
      }
      t.ok(cut > 150 && recoveryCuts > cut, `${cut} cuts, and ${recoveryCuts} more during recovery`);
    },
  );
}
