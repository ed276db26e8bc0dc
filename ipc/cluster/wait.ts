import type { Clock } from '../clock.js';
import type { ClusterView } from './view.js';

/** Resolves to whether `condition` came to hold in time. It is tried now, and after every change of the view. */
export function untilView(
  view: ClusterView,
  clock: Clock,
  timeoutMs: number,
  condition: () => boolean,
): Promise<boolean> {
  if (condition()) return Promise.resolve(true);
  return new Promise((resolve) => {
    const finish = (reached: boolean): void => {
      timer.cancel();
      unsubscribe();
      resolve(reached);
    };
    const timer = clock.after(timeoutMs, () => finish(false));
    const unsubscribe = view.onChange(() => {
      if (condition()) finish(true);
    });
  });
}

/** Waits until `condition` has held for each item. An item is not tried again once it passes, so the cost is linear. */
export function untilEach<Item>(
  view: ClusterView,
  clock: Clock,
  timeoutMs: number,
  items: readonly Item[],
  condition: (item: Item) => boolean,
): Promise<boolean> {
  const waiting = [...items];
  return untilView(view, clock, timeoutMs, () => {
    for (let item = waiting.at(-1); item !== undefined && condition(item); item = waiting.at(-1)) waiting.pop();
    return waiting.length === 0;
  });
}
