/** How the process's file threads are divided. Each shard's journal must always find one free. */

const DEFAULT_FILE_THREADS = 4;
const THREADS_PER_SENDER = 12;

const fileThreads = Number(process.env.UV_THREADPOOL_SIZE) || DEFAULT_FILE_THREADS;

/** For the gateway's long replies. None of Node's usual four can be spared. */
export const SENDING_THREADS = Math.floor(fileThreads / THREADS_PER_SENDER);

/** For all other I/O of all shards. */
export function backgroundThreads(shardCount: number): number {
  return Math.max(1, fileThreads - SENDING_THREADS - shardCount);
}
