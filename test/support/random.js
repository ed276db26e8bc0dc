/**
 * A repeatable `Math.random`, with helpers: `between(low, high)` is a float, `below(count)` an integer,
 * `chance(probability)`, `pick(items)`, and `fork()` for an independent stream.
 */
export function seededRandom(seed) {
  let state = Math.imul(seed | 0, 0x2c1b3c6d) ^ 0x5bd1e995;
  const random = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
  random.between = (low, high) => low + random() * (high - low);
  random.below = (count) => Math.floor(random() * count);
  random.chance = (probability) => random() < probability;
  random.pick = (items) => items[random.below(items.length)];
  random.fork = () => seededRandom(random.below(2 ** 32));
  return random;
}
