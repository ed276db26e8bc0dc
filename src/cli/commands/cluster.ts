import type { Command } from 'commander';
import { clusterStatus } from '../../operations/cluster.js';
import { type Session, subcommand, withClient } from '../shared/client-command.js';
import { facts, type Report, sections, table } from '../shared/output.js';

const NAMES_SHOWN = 5;

function countAndSome(names: readonly string[]): string {
  const some = names.length > NAMES_SHOWN ? [...names.slice(0, NAMES_SHOWN), '...'] : names;
  return names.length === 0 ? '0' : `${names.length} (${some.join(', ')})`;
}

async function status({ client }: Session<object>): Promise<Report> {
  const cluster = await clusterStatus(client);
  const summary = facts({
    Cluster: cluster.id,
    Healthy: cluster.healthy,
    Topics: cluster.topics,
    Partitions: cluster.partitions,
    Leaderless: countAndSome(cluster.leaderless),
    'Under-replicated': countAndSome(cluster.underReplicated),
  });
  const nodes = table(cluster.nodes, 'node', 'address', 'rack', 'up', 'replicas', 'leaders');
  return { json: cluster, text: sections(summary, nodes), failed: !cluster.healthy };
}

export function define(cluster: Command): void {
  withClient(
    subcommand(cluster, 'status', 'Show the nodes; the exit status is 1 if any is ailing', '', '--json'),
    status,
  );
}
