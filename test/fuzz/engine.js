// Feeds a parser seeded mutations of valid inputs.
import { getHeapStatistics } from 'node:v8';
import { seededRandom } from '../support/random.js';

const EDGES = [
  0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0xffff, 0x10000, 0xffffff, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff,
];
const BUFFER_BYTES_PER_BYTE = 16;
const HEAP_BYTES_PER_BYTE = 1000;
/** Building a decoder on first use, and compiling code, cost the same whatever the input. */
const FIXED_HEAP_BYTES = 8 << 20;
const FIXED_BUFFER_BYTES = 64 << 10;
const HANG_CPU_MS = 2000;

function splice(bytes, at, removed, added) {
  return Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
}

function mutateOnce(bytes, random, corpus) {
  const at = random.below(bytes.length + 1);
  const span = 1 + random.below(random.pick([4, 64]));
  const edge = Buffer.alloc(4);
  edge.writeUInt32BE(random.pick(EDGES));
  const other = random.pick(corpus).bytes;
  const from = random.below(other.length);
  return random.pick([
    () => splice(bytes, at, 1, Buffer.of(bytes[at] ^ (1 << random.below(8)))),
    () => splice(bytes, at, 1, Buffer.of(bytes[at] + random.pick([-2, -1, 1, 2]))),
    () => splice(bytes, at, 1, Buffer.of(random.below(256))),
    () => splice(bytes, at, 4, edge),
    () => splice(bytes, at, 2, edge.subarray(2)),
    () => splice(bytes, at, 1, Buffer.from([0xff, 0xff, 0xff, 0xff, random.pick([0x07, 0x0f, 0xff])])),
    () => splice(bytes, at, span, Buffer.alloc(0)),
    () => splice(bytes, at, random.pick([0, span]), other.subarray(from, from + span)),
    () => bytes.subarray(0, at),
  ])();
}

export function mutate(bytes, random, corpus) {
  let mutated = Buffer.from(bytes);
  for (let count = random.pick([1, 1, 1, 2, 3, 8]); count > 0; count--) mutated = mutateOnce(mutated, random, corpus);
  return mutated;
}

/** Counts the bytes that are asked of Buffer's allocators until `stop`. */
function meterBuffers() {
  const originals = ['alloc', 'allocUnsafe', 'allocUnsafeSlow'].map((name) => [name, Buffer[name]]);
  const meter = { bytes: 0, stop: () => Object.assign(Buffer, Object.fromEntries(originals)) };
  for (const [name, allocate] of originals) {
    Buffer[name] = (size, ...rest) => {
      meter.bytes += size;
      return allocate(size, ...rest);
    };
  }
  return meter;
}

/**
 * A target has a `corpus` of `{ bytes }`, and `parse(bytes, sample, random)`, which must return or throw an error whose
 * name is in `refusals`. It may state `fixedBytes` that any input can make it allocate. Returns the count of each outcome.
 */
export async function fuzz({ corpus, parse, refusals, fixedBytes = FIXED_BUFFER_BYTES }, { runs, seed }) {
  const random = seededRandom(seed);
  const outcomes = { accepted: 0, refused: 0 };
  const meter = meterBuffers();
  try {
    for (let run = 0; run < runs; run++) {
      const sample = random.pick(corpus);
      const input = mutate(sample.bytes, random, corpus);
      const fail = (problem, cause) => {
        throw new Error(`Input ${run} of seed ${seed} ${problem}: ${input.toString('hex', 0, 400)}`, { cause });
      };
      const [heapBefore, cpuBefore] = [getHeapStatistics().used_heap_size, process.cpuUsage()];
      meter.bytes = 0;
      try {
        await parse(input, sample, random);
        outcomes.accepted++;
      } catch (error) {
        if (!refusals.includes(error.name)) fail(`threw ${error}`, error);
        outcomes.refused++;
      }
      const heapBytes = getHeapStatistics().used_heap_size - heapBefore;
      if (meter.bytes > fixedBytes + BUFFER_BYTES_PER_BYTE * input.length) fail(`took ${meter.bytes} bytes of buffers`);
      if (heapBytes > FIXED_HEAP_BYTES + HEAP_BYTES_PER_BYTE * input.length) fail(`took ${heapBytes} bytes of heap`);
      if (process.cpuUsage(cpuBefore).user > HANG_CPU_MS * 1000) fail('took too long');
    }
  } finally {
    meter.stop();
  }
  return outcomes;
}
