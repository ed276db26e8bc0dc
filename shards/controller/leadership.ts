/** Moves leadership, on request and back to each partition's first replica. Leaders do it, without the controller. */
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { TransferLeadership } from '../messages/controller.js';
import type { Shard } from '../runtime/shard.js';

/** A hand-over holds up its partition's writes for a moment, so a node that returns is given its share in waves. */
const TRANSFERS_PER_WAVE = 250;
const WAVE_MS = 250;

/** Returns how many hand-overs it began. */
function returnLeaderships(shard: Shard): number {
  let begun = 0;
  for (const replica of shard.groups.replicas.values()) {
    const preferred = replica.partition?.replicas[0]?.node ?? shard.nodeId;
    if (preferred === shard.nodeId || !replica.serving || !replica.inSync.includes(preferred)) continue;
    if (replica.transferLeadership(preferred) && ++begun === TRANSFERS_PER_WAVE) break;
  }
  return begun;
}

export function installLeadership(shard: Shard): void {
  shard.handlers.onCall(
    TransferLeadership,
    async (request) =>
      (await shard.askLeader(request.group, TransferLeadership, request)) ?? ErrorCode.preferredLeaderNotAvailable,
  );
  shard.peerHandlers.onCall(TransferLeadership, ({ group, node }) => {
    const replica = shard.replica(group);
    if (!replica?.isLeader) return ErrorCode.preferredLeaderNotAvailable;
    if (node === shard.nodeId) return ErrorCode.electionNotNeeded;
    return replica.transferLeadership(node) ? ErrorCode.none : ErrorCode.preferredLeaderNotAvailable;
  });

  if (!shard.settings['auto.leader.rebalance.enable']) return;
  let begun = 0;
  shard.every(
    () => (begun === TRANSFERS_PER_WAVE ? WAVE_MS : shard.settings['leader.imbalance.check.interval.seconds'] * 1000),
    () => {
      begun = returnLeaderships(shard);
    },
  );
}
