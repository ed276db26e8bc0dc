import assert from 'node:assert';
import t from 'tap';
import { SimulatedClock } from '../support/clock.js';
import { StorageNode } from '../support/store.js';
import { Workload } from './workload.js';

/** `STORAGE_SEEDS=20` tries more workloads. `RECOVERY_STRIDE=1` cuts every recovery at every operation, in minutes. */
const STEP_COUNT = Number(process.env.STORAGE_STEPS ?? 70);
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

async function recover(node, shardCount) {
  await node.open(shardCount);
  await Promise.all(node.stores.map(({ context }) => context.background.settle()));
}

async function verify(node, workload) {
  await node.restart('powerLoss');
  await node.run(workload.verify());
  await node.run(node.store.close());
  const listed = [...node.store.logs.values()].flatMap(({ segments }) => segments.map(({ file }) => file.path));
  for (const path of node.segmentFiles()) assert(listed.includes(path), `${path} was left behind`);
}

/** Each recovery inherits what the last one left, and is cut later than it was. Resolves to the number of cuts. */
async function cutInSuccession(node, workload, cut) {
  for (let count = 0; ; count++) {
    const again = 1 + (cut % RECOVERY_STRIDE) + count * RECOVERY_STRIDE;
    reboot(node, cut + again);
    node.disk.cutAt = again;
    if (await runUntilCut(node, recover(node, 1 + ((cut + again) % 3))))
      return verify(node, workload).then(() => count);
  }
}

/**
 * Repeats one recovery on copies of the disk, and cuts it one operation later each time. In succession that would
 * never end, since every generation that is left behind adds operations to the next recovery.
 */
async function cutAtEveryOperation(node, workload, cut) {
  reboot(node, cut);
  const { disk } = node;
  for (let count = 0; ; count++) {
    node.clock = new SimulatedClock(cut);
    node.disk = disk.fork(cut).withClock(node.clock);
    node.disk.cutAt = count + 1;
    const hasEnded = await runUntilCut(node, recover(node, 1 + (cut % 3)));
    reboot(node, cut + count);
    await verify(node, workload);
    if (hasEnded) return count;
  }
}

async function cutEverywhere(t, seed, isBulky) {
  const cutRecovery = RECOVERY_STRIDE === 1 ? cutAtEveryOperation : cutInSuccession;
  let cut = 0;
  let recoveryCuts = 0;
  for (let hasEnded = false; !hasEnded;) {
    const node = new StorageNode({ seed, sizes: isBulky ? { slabCount: 12, checkpointBytes: 2 ** 18 } : {} });
    const workload = new Workload(node, seed, STEP_COUNT, isBulky);
    node.disk.cutAt = ++cut;
    hasEnded = await runUntilCut(node, workload.run());
    if (hasEnded && isBulky) t.ok(node.store.statistics().placedBytes > 1000 * STEP_COUNT);
    recoveryCuts += await cutRecovery(node, workload, cut).catch((error) => {
      throw new Error(`after a cut at operation ${cut}: ${error.stack}`);
    });
  }
  t.ok(cut > 2 * STEP_COUNT && recoveryCuts > cut, `${cut - 1} cuts, and ${recoveryCuts} more during recovery`);
}

for (let seed = 1; seed <= SEED_COUNT; seed++) {
  for (const kind of ['mixed', 'bulky']) {
    const name = `${kind} workload ${seed} loses nothing when cut at any operation, and again while it recovers`;
    t.test(name, { timeout }, (t) => cutEverywhere(t, seed, kind === 'bulky'));
  }
}
