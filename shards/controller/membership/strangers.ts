import { OperatorError } from '../../../ipc/errors.js';
import type { RosterNode } from '../../../ipc/links/peers.js';
import type { Answer } from './founding.js';
import { addressOf, type Card, isMember, nameOf } from './messages.js';

/**
 * Stops a node that finds none of its own cluster, and another cluster at its seeds. The mistake may be the seed's,
 * so one that stands where a known node should is ignored, unless most of the seeds say the same.
 */
export function checkCompany(own: Card, seeds: readonly Answer[], known: readonly RosterNode[]): void {
  const others = seeds.filter(({ card }) => card?.profile.directoryId !== own.profile.directoryId);
  const foreign = others.flatMap(({ card }) =>
    card !== null && isMember(card) && card.clusterId !== own.clusterId ? [card] : [],
  );
  const knownAddresses = new Set(known.map(({ address }) => nameOf(address)));
  const stranger = foreign.find(
    ({ profile }) => 2 * foreign.length > others.length || !knownAddresses.has(nameOf(addressOf(profile))),
  );
  if (stranger === undefined) return;
  throw new OperatorError(
    `The data directory belongs to cluster ${own.clusterId}, but the seed at ${nameOf(addressOf(stranger.profile))} belongs to cluster ${stranger.clusterId}. Correct --seeds or --data-dir, or join with an empty directory.`,
  );
}
