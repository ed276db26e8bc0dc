import { setTimeout } from 'node:timers/promises';
import type { NodeProfile } from '../../ipc/cluster/changes.js';
import type { ClusterView } from '../../ipc/cluster/view.js';
import { CONTROLLER_GROUP } from '../../ipc/placement.js';

/** One partition that cannot elect, on a full disk say, must not keep clients from all the others. */
const ELECTION_PATIENCE_MS = 10_000;

/** Resolves as soon as `holds`, which is asked now and after each change of the view. */
export function when(view: ClusterView, holds: () => boolean): Promise<void> {
  return new Promise((resolve) => {
    const check = (): void => {
      if (!holds()) return;
      stopListening();
      resolve();
    };
    const stopListening = view.onChange(check);
    check();
  });
}

/**
 * Resolves once Metadata would send clients to the right place: the cluster knows this node's present address, and the
 * groups that depend on this node alone have elected it. Other groups may take any time, and clients retry for them.
 */
export async function whenReady(
  view: ClusterView,
  { id, directoryId, host, port }: NodeProfile,
  wait = (delayMs: number): Promise<void> => setTimeout(delayMs, undefined, { ref: false }),
): Promise<void> {
  await when(view, () => {
    const known = view.nodes.get(id);
    return view.clusterId !== '' && known?.directoryId === directoryId && known.host === host && known.port === port;
  });

  const awaited = [CONTROLLER_GROUP, ...view.partitions.keys()];
  const isSettled = (group: number): boolean => {
    const replicas = view.assignment(group)?.replicas ?? [];
    return replicas.length !== 1 || replicas[0]?.node !== id || view.leaderOf(group) === id;
  };
  const elected = when(view, () => {
    while (awaited.length > 0 && isSettled(awaited.at(-1) as number)) awaited.pop();
    return awaited.length === 0;
  });
  await Promise.race([elected, wait(ELECTION_PATIENCE_MS)]);
}
