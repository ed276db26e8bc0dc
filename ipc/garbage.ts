import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

const OWNS_PROCESS = 'millrace.ownsProcess';
/** Well below the room that V8 leaves a small heap to grow in. */
const COLLECTED_BYTES = 4 * 2 ** 20;
/** Smaller buffers come with enough other garbage to make V8 collect in time. */
const NOTABLE_BYTES = 1024;

type Collector = (options: { type: 'minor' }) => void;

let uncollectedBytes = 0;
let collector: Collector | undefined;

/**
 * Lets this thread, and those that it starts, set a flag of V8. Flags hold for the whole process, so a broker inside
 * another program must leave them alone.
 */
export function allowCollecting(): void {
  setEnvironmentData(OWNS_PROCESS, true);
}

/** Not done at the start, since a changed flag makes each new thread compile Node's own modules again. */
function exposeCollector(): Collector | undefined {
  if (!getEnvironmentData(OWNS_PROCESS)) return undefined;
  process.getBuiltinModule('node:v8').setFlagsFromString('--expose-gc');
  return process.getBuiltinModule('node:vm').runInNewContext('globalThis.gc');
}

/**
 * Returns `buffer`, which is new and will soon be dropped. V8 answers a stream of such buffers by marking the whole heap
 * many times a second, although collecting the young generation frees them for far less.
 */
export function noteGarbage(buffer: Buffer): Buffer {
  if (buffer.length < NOTABLE_BYTES) return buffer;
  uncollectedBytes += buffer.length;
  if (uncollectedBytes >= COLLECTED_BYTES) {
    uncollectedBytes = 0;
    collector ??= exposeCollector();
    collector?.({ type: 'minor' });
  }
  return buffer;
}
