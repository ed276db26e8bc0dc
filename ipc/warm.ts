/**
 * With thousands of partitions, most of the time that a batch takes goes to cache misses on its partition's objects, one
 * after another. JavaScript cannot prefetch, but the processor overlaps loads that do not depend on each other. So a
 * run of partitions is first read one level of objects at a time, and the real work then finds them in the cache.
 */
export interface Warmable {
  /** Reads a field of each object that its hot path reaches in `depth` + 1 steps. Changes nothing. */
  warm(depth: number): number;
}

const DEPTHS = 5;
const RUN_ITEMS = 32;
/** Fewer have little to overlap, and are likely to be in the cache already. */
const FEWEST_ITEMS = 16;

/** Keeps the compiler from dropping the loads. */
const sink = new Float64Array(1);

/** Call before working on each of `items`, in order. */
export function warmAhead(items: readonly (Warmable | undefined)[], index: number): void {
  if (index % RUN_ITEMS !== 0 || items.length < FEWEST_ITEMS) return;
  const end = Math.min(items.length, index + RUN_ITEMS);
  let sum = 0;
  for (let depth = 0; depth < DEPTHS; depth++) {
    for (let at = index; at < end; at++) sum += items[at]?.warm(depth) ?? 0;
  }
  sink[0] = sum;
}
