/** The data of the console's pages. */

import { formatAddress } from '../../ipc/address.js';
import type { Client } from '../../ipc/client/client.js';
import { check } from '../../ipc/client/errors.js';
import { listOffsets } from '../../ipc/client/topics.js';
import { ManageCluster } from '../../ipc/kafka/apis/manage-cluster.js';
import { OffsetQuery } from '../../shards/messages/partitions.js';
import { type Answer, NO_ANSWER, type Question } from '../../shards/messages/relay.js';
import type { CallerAccess, ServingNode } from '../admin/route.js';
import { healthOf } from '../admin/statistics/gather.js';
import { listGroups } from '../operations/groups.js';
import { describePartitions, topicSettings } from '../operations/topics.js';
import { type ClusterView, type GroupsView, ROWS_PER_PAGE, type TopicView } from './contract.js';
import { askNode } from './relayed-client.js';

/** One request to the console. */
export interface Visit {
  readonly self: ServingNode;
  readonly client: Client;
  readonly access: CallerAccess;
}

async function askEveryNode(self: ServingNode, question: Question): Promise<Map<number, Answer>> {
  const { view } = self.broker;
  const asking = [...view.nodes.keys()].map(
    async (id) => [id, view.isAlive(id) ? await askNode(self, id, question) : NO_ANSWER] as const,
  );
  return new Map(await Promise.all(asking));
}

export async function clusterView({ self, client }: Visit): Promise<ClusterView> {
  const [status, answers] = await Promise.all([client.call(ManageCluster, {}), askEveryNode(self, { kind: 'sample' })]);
  const nodes = check(status).nodes.map((node) => {
    const answer = answers.get(node.id);
    return { ...node, address: formatAddress(node), sample: answer?.kind === 'sample' ? answer : null };
  });
  return { ...status, nodes, health: healthOf(self.broker.view) };
}

export async function topicView({ client, access }: Visit, name: string, first: number): Promise<TopicView> {
  const described = await describePartitions(client, name, first, first + ROWS_PER_PAGE);
  const scope = { partitions: described.filter(({ leader }) => leader !== null).map(({ partition }) => partition) };
  const [localStarts, lastTiered, settings, topic] = await Promise.all([
    listOffsets(client, name, OffsetQuery.earliestLocal, scope),
    listOffsets(client, name, OffsetQuery.latestTiered, scope),
    access.allows('describeConfigs', 'topic', name) ? topicSettings(client, name) : null,
    client.topic(name),
  ]);
  const partitions = described.map((each) => {
    const remoteEnd = (lastTiered[each.partition] ?? -1) + 1;
    return {
      ...each,
      localStart: localStarts[each.partition] ?? null,
      remoteEnd: remoteEnd > (each.start ?? 0) ? remoteEnd : null,
    };
  });
  return { id: topic.topicId, partitionCount: topic.partitions.length, partitions, settings };
}

export async function groupsView({ self, client, access }: Visit): Promise<GroupsView> {
  const [groups, answers] = await Promise.all([listGroups(client), askEveryNode(self, { kind: 'lag' })]);
  const lags = new Map<string, number>();
  for (const { groupId, topic, records } of [...answers.values()].flatMap((answer) =>
    answer.kind === 'lag' ? answer.lags : [],
  )) {
    const isVisible = access.allows('describe', 'group', groupId) && access.allows('describe', 'topic', topic);
    if (isVisible) lags.set(groupId, (lags.get(groupId) ?? 0) + records);
  }
  return groups.map((group) => ({ ...group, lag: lags.get(group.name) ?? null }));
}
