/**
 * What a node that belongs to no cluster should do, given what its seeds say.
 *
 * A cluster starts only when every seed has durably pledged to the same charter, which lists all their directories. So
 * while one founder keeps its disk, the others cannot start afresh without it, however many of them are wiped.
 */
import { createHash } from 'node:crypto';
import { type Change, FOUNDER, type NodeProfile, NodeState } from '../../../ipc/cluster/changes.js';
import { OperatorError } from '../../../ipc/errors.js';
import type { Address } from '../../../ipc/links/network.js';
import type { Affiliation } from './affiliation.js';
import { addressOf, type Card, contactOf, isMember, nameOf, Stage } from './messages.js';

export interface Answer {
  readonly address: Address;
  /** Null if nobody answered. */
  readonly card: Card | null;
}

export type Step =
  | { readonly action: 'wait'; readonly reason: string }
  | { readonly action: 'join'; readonly members: Address[] }
  | { readonly action: 'become'; readonly affiliation: Affiliation };

/** Following from the directories, the id is the same for all who agree on them, and for nobody else. */
export function charterOf(profiles: readonly NodeProfile[], stage: number): Affiliation {
  const charter = profiles.toSorted((a, b) => a.id - b.id);
  const digest = createHash('sha256')
    .update(charter.map(({ directoryId }) => directoryId).join())
    .digest();
  // Without its top bit, the id cannot begin with "-" and be taken for a flag.
  digest.writeUInt8(digest.readUInt8(0) & 0x7f, 0);
  const contacts = charter.map((profile) => contactOf({ ...profile, incarnation: FOUNDER }));
  return { stage, clusterId: digest.toString('base64url', 0, 16), incarnation: FOUNDER, charter, contacts };
}

/** The controller's first command. */
export function foundingChanges({ clusterId, charter }: Affiliation): Change[] {
  const founders = charter.map(({ id }) => id);
  const replicas = founders.map((node) => ({ node, incarnation: FOUNDER }));
  return [
    { kind: 'cluster', id: clusterId, formatVersion: Math.min(...charter.map(({ formatVersion }) => formatVersion)) },
    ...charter.map((profile): Change => ({ ...profile, kind: 'node', state: NodeState.active, incarnation: FOUNDER })),
    { kind: 'controller', replicas, leaving: [], founders, revision: 0 },
  ];
}

function wait(reason: string): Step {
  return { action: 'wait', reason };
}

function meetMembers(own: Card, members: readonly (Answer & { card: Card })[]): Step {
  const isMine = ({ directoryId }: NodeProfile): boolean => directoryId === own.profile.directoryId;
  const mine = members.find(({ card }) => card.charter.some(isMine));
  if (mine !== undefined) return { action: 'become', affiliation: charterOf(mine.card.charter, Stage.member) };
  const clusters = new Set(members.map(({ card }) => card.clusterId));
  if (clusters.size > 1) return wait(`the seeds belong to different clusters (${[...clusters].join(', ')})`);
  return { action: 'join', members: members.map(({ address }) => address) };
}

/** `mayFound` is false until any cluster that knows this address has had time to call. */
export function nextStep(own: Card, answers: readonly Answer[], mayFound: boolean): Step {
  const answered = answers.filter((answer): answer is Answer & { card: Card } => answer.card !== null);
  const members = answered.filter(({ card }) => isMember(card));
  if (members.length > 0) return meetMembers(own, members);

  const silent = answers.filter(({ card }) => card === null).map(({ address }) => nameOf(address));
  if (silent.length > 0) return wait(`no answer from ${silent.join(', ')}`);
  // Addresses can be spelt in many ways, so a node knows itself among the seeds by its directory.
  const cards = new Map(answered.map(({ card }) => [card.profile.directoryId, card]));
  if (!cards.delete(own.profile.directoryId))
    return wait('this node is not a seed, and the seeds have yet to found the cluster');

  const others = [...cards.values()];
  const twin = others.find(({ profile }) => profile.id === own.profile.id);
  if (twin !== undefined) {
    throw new OperatorError(
      `The seed at ${nameOf(addressOf(twin.profile))} has the id ${twin.profile.id} too. Give each node its own --node-id and an empty data directory.`,
    );
  }
  const profiles = [own.profile, ...others.map(({ profile }) => profile)];
  if (new Set(profiles.map(({ id }) => id)).size < profiles.length) return wait('two seeds have the same --node-id');
  if (!mayFound) return wait('listening for a cluster that knows this address');

  const pledge = charterOf(profiles, Stage.pledged);
  if (own.clusterId !== pledge.clusterId) return { action: 'become', affiliation: pledge };
  const doubters = others.filter(({ clusterId }) => clusterId !== pledge.clusterId).map(({ profile }) => profile.id);
  if (doubters.length > 0)
    return wait(`node ${doubters.join(' and node ')} must agree; do all founders have the same --seeds?`);
  return { action: 'become', affiliation: { ...pledge, stage: Stage.member } };
}
