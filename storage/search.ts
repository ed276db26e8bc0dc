/** The last index below `count` that passes `test`, or -1. The indexes that pass must all come first. */
export function lastPassing(count: number, test: (index: number) => boolean): number {
  let low = 0;
  let high = count;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The index of the last of `items` that passes `test`, or -1. The items that pass must all come first. */
export function lastWhere<T>(items: readonly T[], test: (item: T) => boolean): number {
  return lastPassing(items.length, (index) => test(items[index] as T));
}
