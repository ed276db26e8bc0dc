/**
 * Moving a partition takes three steps. The new replicas are listed beside the old. Once they all vote, the old ones
 * are marked as leaving. Once the group has removed those, they are unlisted, and their nodes delete them.
 */
import type { Change, Member, Reassignment } from '../../../ipc/cluster/changes.js';
import { nodesOf, partitionChange } from '../../../ipc/cluster/difference.js';
import type { Partition } from '../../../ipc/cluster/view.js';
import type { Draft } from '../draft.js';

export function includesMember(members: readonly Member[], { node, incarnation }: Member): boolean {
  return members.some((member) => member.node === node && member.incarnation === incarnation);
}

/** Lists `nodes` as the replicas. A node that still hosts the partition keeps its incarnation, and so its data. */
function relist(
  draft: Draft,
  partition: Partition,
  nodes: readonly number[],
  reassignment: Reassignment | null,
): Change {
  const hosted = [...partition.replicas, ...partition.leaving];
  const replicas = nodes.map(
    (node) => hosted.find((member) => member.node === node) ?? { node, incarnation: draft.allot('nextIncarnation') },
  );
  const leaving = hosted.filter(({ node }) => !nodes.includes(node));
  return partitionChange({ ...partition, replicas, leaving, reassignment, revision: partition.revision + 1 });
}

/** Starts a move to `target`, in place of any that is under way. */
export function move(draft: Draft, partition: Partition, target: readonly number[]): void {
  const original = partition.reassignment?.original ?? nodesOf(partition.replicas);
  const needsCopy = target.some((node) => !original.includes(node));
  const nodes = needsCopy ? [...new Set([...target, ...original])] : target;
  draft.record([relist(draft, partition, nodes, needsCopy ? { original, target: [...target] } : null)]);
}

/** Takes the next step of every move that is ready for it. */
export function advanceMoves(draft: Draft): void {
  const changes: Change[] = [];
  for (const partition of draft.census.moving) {
    const leadership = draft.heard.leadership(partition.group);
    if (leadership === undefined) continue;
    const { reassignment, replicas } = partition;
    if (reassignment === null) {
      if (leadership.revision >= partition.revision) changes.push(partitionChange({ ...partition, leaving: [] }));
      continue;
    }
    // This news may be old, which is safe: a group's leader removes nobody until every wanted replica votes.
    const wanted = replicas.filter(({ node }) => reassignment.target.includes(node));
    if (wanted.every((member) => includesMember(leadership.voters, member))) {
      changes.push(relist(draft, partition, reassignment.target, null));
    }
  }
  draft.record(changes);
}
