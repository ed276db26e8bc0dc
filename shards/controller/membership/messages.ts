/** What nodes say to each other before they are linked: in founding, in joining, and in finding each other again. */
import { call, notice } from '../../../ipc/calls/declare.js';
import { type ClusterNode, type NodeProfile, NodeProfileType } from '../../../ipc/cluster/changes.js';
import { operation } from '../../../ipc/cluster/operation.js';
import { array, type Decoded, int8, int16, int32, string, struct, uint16, uuid } from '../../../ipc/codec/schema.js';
import type { Address } from '../../../ipc/links/network.js';
import type { RosterNode } from '../../../ipc/links/peers.js';

/** How far a data directory has come. Stored, so the numbers never change. */
export const Stage = {
  empty: 0,
  /** It will found the cluster of its charter once every other founder has pledged the same. */
  pledged: 1,
  member: 2,
  /** Its copy of the controller's log is on disk, so it may have voted. */
  established: 3,
  /** It founded a cluster in the place of a node that another cluster was looking for. */
  disowned: 4,
} as const;

export function isMember({ stage }: { stage: number }): boolean {
  return stage === Stage.member || stage === Stage.established;
}

export const Contacts = array(
  struct({ id: int32, directoryId: uuid, generation: int32, address: struct({ host: string, port: uint16 }) }),
);

const CardType = struct({
  profile: NodeProfileType,
  stage: int8,
  clusterId: string,
  /** The founders, by id. Only they know it. */
  charter: array(NodeProfileType),
});
/** How a node presents itself. */
export type Card = Decoded<typeof CardType>;

/** `sought` is the member that the caller expects at this address, or NO_NODE. */
export const Probe = call('probe', struct({ card: CardType, sought: int32 }), CardType);

const RegistrationType = struct({
  profile: NodeProfileType,
  /** Empty if the directory has never belonged to a cluster. */
  clusterId: string,
  /** The RPC address at which the node has looked for another process with its directory, and found none. */
  vacated: string,
});
export type Registration = Decoded<typeof RegistrationType>;

const AdmissionType = struct({ clusterId: string, incarnation: int32, contacts: Contacts });
export type Admission = Decoded<typeof AdmissionType>;

/** Sent at every start. A member passes it on for a visitor. */
export const RegisterNode = operation('register node', RegistrationType, AdmissionType, { repeatable: true });

/** From shard 0 to its siblings. */
export const RosterChanged = notice(
  'roster changed',
  struct({
    clusterId: string,
    formatVersion: int16,
    self: struct({ directoryId: uuid, generation: int32 }),
    nodes: Contacts,
  }),
);

export function addressOf({ rpcHost, rpcPort }: NodeProfile): Address {
  return { host: rpcHost, port: rpcPort };
}

export function nameOf({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isSameAddress(one: NodeProfile, other: NodeProfile): boolean {
  return one.rpcHost === other.rpcHost && one.rpcPort === other.rpcPort;
}

export function isUnchanged(known: NodeProfile, profile: NodeProfile): boolean {
  return (Object.keys(profile) as (keyof NodeProfile)[]).every((field) => known[field] === profile[field]);
}

export function contactOf(node: NodeProfile & Pick<ClusterNode, 'incarnation'>): RosterNode {
  return { id: node.id, directoryId: node.directoryId, generation: node.incarnation, address: addressOf(node) };
}
