import { array, type Decoded, int32, int64, string, struct, uint16 } from '../codec/schema.js';
import type { Roster } from './peers.js';

export const Identity = struct({
  clusterId: string,
  node: int32,
  directoryId: string,
  generation: int64,
  shard: uint16,
  /** Drawn when the shard starts, which tells a second connection from a second process. */
  boot: int64,
  /** One for each shard of the node. */
  ports: array(uint16),
  writesFormat: int32,
  readsFormat: int32,
});
export type Identity = Decoded<typeof Identity>;

/** Why `own` must not link to `other`, in words that are right in the logs of both, or null. */
export function objectionTo(other: Identity, own: Identity, roster: Roster): string | null {
  if (other.clusterId !== own.clusterId) {
    return `node ${other.node} holds data of cluster ${other.clusterId}, and node ${own.node} of cluster ${own.clusterId}: correct --seeds, or start the stray node with an empty data directory`;
  }
  if (other.node === own.node) return duplicateOf(own.node);
  if (other.node < 0 || other.shard >= other.ports.length) return `node ${other.node} has no shard ${other.shard}`;
  if (other.readsFormat < own.writesFormat) {
    return `the cluster writes format ${own.writesFormat}, but node ${other.node} reads only up to ${other.readsFormat}: upgrade it`;
  }
  const listed = roster.nodes.find(({ id }) => id === other.node);
  if (listed !== undefined && listed.directoryId !== other.directoryId && listed.generation >= other.generation) {
    return `the id of node ${other.node} belongs to data directory ${listed.directoryId}, not ${other.directoryId}: start that node with an empty data directory`;
  }
  return null;
}

export function duplicateOf(node: number): string {
  return `two running nodes have the id ${node}: stop one, and give it another --node-id and an empty data directory`;
}
