import type { Clock } from '../clock.js';
import { NO_NODE } from './changes.js';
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

/** Waits for each group to have had a leader, or to be deleted. All the checks together take linear time. */
export function untilLed(
  view: ClusterView,
  clock: Clock,
  timeoutMs: number,
  groups: readonly number[],
): Promise<boolean> {
  const waiting = [...groups];
  return untilView(view, clock, timeoutMs, () => {
    for (let group = waiting.at(-1); group !== undefined; group = waiting.at(-1)) {
      if (view.leaderOf(group) === NO_NODE && !view.isDeleted(group)) return false;
      waiting.pop();
    }
    return true;
  });
}
