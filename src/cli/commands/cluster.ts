import type { Command } from 'commander';
import * as operations from '../../operations/cluster.js';
import { index } from '../shared/arguments.js';
import { type Session, subcommand, withClient } from '../shared/client-command.js';
import { done, facts, plural, type Report, sections, table } from '../shared/output.js';

const NAMES_SHOWN = 5;

function countAndSome(names: readonly string[]): string {
  const some = names.length > NAMES_SHOWN ? [...names.slice(0, NAMES_SHOWN), '...'] : names;
  return names.length === 0 ? '0' : `${names.length} (${some.join(', ')})`;
}

async function status({ client }: Session<object>): Promise<Report> {
  const cluster = await operations.clusterStatus(client);
  const summary = facts({
    Cluster: cluster.id,
    Healthy: cluster.healthy,
    Controller: cluster.controller,
    Topics: cluster.topics,
    Partitions: cluster.partitions,
    Moving: cluster.moving,
    Leaderless: countAndSome(cluster.leaderless),
    'Under-replicated': countAndSome(cluster.underReplicated),
  });
  const nodes = table(cluster.nodes, 'node', 'address', 'rack', 'up', 'state', 'shards', 'replicas', 'leaders');
  return { json: cluster, text: sections(summary, nodes), failed: !cluster.healthy };
}

async function decommission(session: Session<{ cancel?: boolean; wait: boolean }>, node: number): Promise<Report> {
  const { client, flags, progress } = session;
  if (flags.cancel) {
    await operations.cancelDecommission(client, node);
    return done({ node, cancelled: true }, `Node ${node} stays in the cluster.`);
  }
  await operations.startDecommission(client, node);
  if (!flags.wait) return done({ node, finished: false }, `Node ${node} is being emptied; "cluster status" shows it.`);
  await operations.awaitDecommission(client, node, (count) => progress.show(() => `${plural(count, 'replica')} to go`));
  return done({ node, finished: true }, `Node ${node} has left the cluster, and can be switched off.`);
}

async function rebalance({ client, flags, progress }: Session<{ wait: boolean }>): Promise<Report> {
  await operations.startRebalance(client);
  if (!flags.wait) return done({ finished: false }, 'The cluster is rebalancing; "cluster status" shows it.');
  await operations.awaitRebalance(client, (count) => progress.show(() => `Moving ${plural(count, 'partition')}`));
  return done({ finished: true }, 'The cluster is balanced.');
}

export function define(cluster: Command): void {
  const noWait = ['--no-wait', 'return once the work has begun'] as const;
  withClient(subcommand(cluster, 'status', 'Show the nodes; exit with 1 unless all is well', '', '--json'), status);
  withClient(
    subcommand(cluster, 'decommission', 'Move every replica off a node, then remove it', '2', '2 --cancel')
      .argument('<node>', 'its id', index)
      .option('--cancel', 'keep a node that is still being emptied')
      .option(...noWait),
    decommission,
  );
  withClient(subcommand(cluster, 'rebalance', 'Even out replicas and leaders', '').option(...noWait), rebalance);
}
