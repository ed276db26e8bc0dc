/** A node reports at every start. It is the node on record, a new one, one that lost its disk, or an impostor. */
import {
  type Change,
  type ClusterNode,
  type Member,
  type NodeProfile,
  NodeState,
} from '../../../ipc/cluster/changes.js';
import { partitionChange } from '../../../ipc/cluster/difference.js';
import { Refusal } from '../../../ipc/cluster/operation.js';
import type { Partition } from '../../../ipc/cluster/view.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Draft } from '../draft.js';
import { addressOf, contactOf, isSameAddress, isUnchanged, nameOf, RegisterNode } from '../membership/messages.js';
import { planner } from '../planner.js';
import { reviseController } from '../reconcile.js';

const MOST_NODES = 1000;
const MOST_NAMED_TOPICS = 5;

function checkProfile({ view }: Draft, { id, formatVersion, shardCount }: NodeProfile): void {
  if (id < 0 || shardCount < 1)
    throw new Refusal(ErrorCode.invalidRequest, 'A node needs an id of 0 or more, and a shard.');
  if (formatVersion < view.formatVersion) {
    const message = `The cluster writes format ${view.formatVersion}, and this Millrace reads only up to ${formatVersion}. Run a newer one.`;
    throw new Refusal(ErrorCode.unsupportedVersion, message);
  }
  if (!view.nodes.has(id) && view.nodes.size >= MOST_NODES) {
    throw new Refusal(
      ErrorCode.policyViolation,
      `The cluster has ${MOST_NODES} nodes, which is the limit. Decommission one.`,
    );
  }
}

/** Two processes cannot listen at one address, so a successor there proves that its predecessor has stopped. */
function checkVacant(draft: Draft, old: ClusterNode, successor: NodeProfile): void {
  const isInPlace = isSameAddress(old, successor);
  const where = `Node ${old.id} at ${nameOf(addressOf(old))}`;
  if (draft.heard.isAlive(old.id) && !isInPlace) {
    const message = `${where} is running, so its id is taken. Start this node with another --node-id and an empty data directory.`;
    throw new Refusal(ErrorCode.duplicateBrokerRegistration, message);
  }
  const neededMs = isInPlace ? 0 : draft.view.settings['broker.session.timeout.ms'];
  if (draft.heard.isAlive(old.id) || draft.unreachableForMs(old.id) < neededMs) {
    throw new Refusal(ErrorCode.brokerNotAvailable, `${where} was seen too lately to be replaced.`);
  }
}

/** Whether the partition keeps a majority of its voters when `node` forgets everything. */
function outlives({ view, heard }: Draft, { group }: Partition, node: number): boolean {
  // Only a leader knows who votes. Among the wanted replicas, some may still be empty.
  const voters = heard.leadership(group)?.voters;
  if (voters === undefined) return false;
  if (!voters.some((voter) => voter.node === node)) return true;
  const intact = voters.filter(
    (voter) => voter.node !== node && view.member(group, voter.node)?.incarnation === voter.incarnation,
  );
  return 2 * intact.length > voters.length;
}

function mayYetOutlive({ heard }: Draft, { group, replicas, reassignment, leaving }: Partition): boolean {
  if (replicas.length > 2 || reassignment !== null) return true;
  // At the end of a move, the voters may be more than the replicas, or the empty node none of them.
  return leaving.length > 0 && heard.leadership(group) === undefined;
}

/** The empty disk may be a mistake, such as a volume that failed to mount. Accepting it would make the loss final. */
function checkRebuildable(draft: Draft, hosted: readonly Partition[], node: number): void {
  const doomed = hosted.filter((partition) => !outlives(draft, partition, node));
  if (doomed.length === 0) return;
  const names = [...new Set(doomed.map(({ topic }) => topic.name))];
  const more = names.length > MOST_NAMED_TOPICS ? ` and ${names.length - MOST_NAMED_TOPICS} more` : '';
  const message = `Node ${node} has an empty data directory, but the other nodes cannot rebuild ${names.slice(0, MOST_NAMED_TOPICS).join(', ')}${more}. Bring its old directory back, or delete those topics.`;
  const isRepairUnderWay = doomed.every((partition) => mayYetOutlive(draft, partition));
  throw new Refusal(isRepairUnderWay ? ErrorCode.brokerNotAvailable : ErrorCode.policyViolation, message);
}

/** One command both records the new directory and retires every old membership, so the two are never seen apart. */
function admit(draft: Draft, profile: NodeProfile, old: ClusterNode | undefined): void {
  const { view } = draft;
  const { id } = profile;
  const hosted = old === undefined ? [] : [...view.partitions.values()].filter(({ group }) => view.member(group, id));
  if (old !== undefined) checkVacant(draft, old, profile);
  checkRebuildable(draft, hosted, id);

  const incarnation = draft.allot('nextIncarnation');
  const renew = (members: readonly Member[]): Member[] =>
    members.map((member) => (member.node === id ? { node: id, incarnation } : member));
  const renewals = hosted.map(
    (partition): Change =>
      partitionChange({
        ...partition,
        replicas: renew(partition.replicas),
        leaving: partition.leaving.filter(({ node }) => node !== id),
        revision: partition.revision + 1,
      }),
  );
  draft.record([{ ...profile, kind: 'node', state: old?.state ?? NodeState.balancing, incarnation }, ...renewals]);
  reviseController(draft, renew(view.controller.replicas));
}

export const registerNode = planner(RegisterNode, (draft, { profile, clusterId, vacated }) => {
  const { view } = draft;
  if (clusterId !== '' && clusterId !== view.clusterId) {
    const message = `The data directory belongs to cluster ${clusterId}, not ${view.clusterId}. Correct --seeds or --data-dir.`;
    throw new Refusal(ErrorCode.inconsistentClusterId, message);
  }
  checkProfile(draft, profile);
  const known = view.nodes.get(profile.id);
  if (known?.directoryId === profile.directoryId) {
    // A copy of a running node's directory must not take its record. The admission tells the caller where to look.
    const mayUpdate = isSameAddress(known, profile) || vacated === nameOf(addressOf(known));
    if (mayUpdate && !isUnchanged(known, profile)) draft.record([{ ...known, ...profile, kind: 'node' }]);
  } else if (clusterId === '') admit(draft, profile, known);
  else {
    const fate =
      known === undefined ? 'has been decommissioned' : 'has been replaced by a node with another data directory';
    throw new Refusal(
      ErrorCode.brokerIdNotRegistered,
      `Node ${profile.id} ${fate}. Its data is no longer needed: to join again, empty the directory.`,
    );
  }
  const nodes = [...view.nodes.values()];
  return {
    clusterId: view.clusterId,
    incarnation: view.nodes.get(profile.id)?.incarnation ?? 0,
    contacts: nodes.map(contactOf),
  };
});
