/** The entry point of the pool's threads. */
import assert from 'node:assert';
import { SaltPassword } from '../ipc/password.js';
import type { Task } from '../ipc/pool.js';
import { CleanBatches, ClearKeys, MapKeys } from '../storage/compaction/tasks.js';

const TASKS: readonly Task<never, unknown>[] = [SaltPassword, ClearKeys, MapKeys, CleanBatches];

export default function runTask({ name, input }: { name: string; input: never }): unknown {
  const task = TASKS.find((candidate) => candidate.name === name);
  assert(task !== undefined, `the pool has no task named "${name}"`);
  return task.run(input);
}
