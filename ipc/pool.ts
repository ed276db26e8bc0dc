/** Long CPU work, which runs on the pool's threads so that no shard and no gateway stalls for it. */

/** Input and output cross by structured clone: a Buffer arrives as a Uint8Array, and shared memory is not copied. */
export interface Task<Input, Output> {
  /** Unique. The task must also be listed in `shards/pool-worker.ts`. */
  readonly name: string;
  run(input: Input): Output | Promise<Output>;
}

export interface Pool {
  run<Input, Output>(task: Task<Input, Output>, input: Input): Promise<Output>;
}

/** Runs tasks on the calling thread, for simulations and tests. */
export const inlinePool: Pool = {
  run: async (task, input) => structuredClone(await task.run(structuredClone(input))),
};
