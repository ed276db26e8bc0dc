import type { Command } from 'commander';
import { deleteGroup, describeGroup, listGroups, resetGroup } from '../../operations/groups.js';
import type { Position } from '../../operations/positions.js';
import { index, listOf, position } from '../shared/arguments.js';
import { type Session, subcommand, withClient } from '../shared/client-command.js';
import { done, facts, listing, type Report, sections, table } from '../shared/output.js';

type ResetFlags = { to: Position; topic?: string[]; partition?: number[]; dryRun?: boolean };

async function list({ client }: Session<object>): Promise<Report> {
  const groups = await listGroups(client);
  const described = await Promise.all(groups.map(({ name }) => describeGroup(client, name)));
  const rows = described.map(({ name, state, protocol, members, lag }) => {
    return { name, state, protocol, members: members.length, lag };
  });
  return listing(rows, 'name', 'state', 'protocol', 'members', 'lag');
}

async function describe({ client }: Session<object>, name: string): Promise<Report> {
  const group = await describeGroup(client, name);
  const members = group.members.map(({ id, clientId, host, assignment }) => {
    const partitions = assignment.reduce((sum, { partitions }) => sum + partitions.length, 0);
    return { member: id, clientId, host, partitions };
  });
  const text = sections(
    facts({ Group: name, State: group.state, Protocol: group.protocol, Lag: group.lag }),
    group.partitions.length > 0 && table(group.partitions, 'topic', 'partition', 'committed', 'end', 'lag', 'member'),
    members.length > 0 && table(members, 'member', 'clientId', 'host', 'partitions'),
  );
  return { json: group, text };
}

async function reset({ client, flags }: Session<ResetFlags>, name: string): Promise<Report> {
  const { to, topic, partition, dryRun } = flags;
  const moved = await resetGroup(client, name, to, { topics: topic, partitions: partition, dryRun });
  const text = table(moved, 'topic', 'partition', 'from', 'to');
  return { json: moved, text: sections(text, dryRun === true && 'Nothing was changed, as this was a dry run.') };
}

async function remove({ client }: Session<object>, name: string): Promise<Report> {
  await deleteGroup(client, name);
  return done({ deleted: name }, `Deleted group ${name}.`);
}

export function define(group: Command): void {
  withClient(subcommand(group, 'list', 'List groups with their lag', '', '--json'), list);
  withClient(subcommand(group, 'describe <name>', "Show a group's offsets, lag and members", 'billing'), describe);
  withClient(
    subcommand(
      group,
      'reset <name>',
      'Move the offsets of a group whose members are stopped',
      'billing --to earliest',
      'billing --to 2026-03-01T12:00Z --topic orders --dry-run',
    )
      .requiredOption('--to <position>', 'earliest, latest, an offset, -N for the last N offsets, or a time', position)
      .option('-t, --topic <list>', 'default: those for which the group has offsets', listOf(String))
      .option('-p, --partition <list>', 'default: all', listOf(index))
      .option('--dry-run', 'only show what would change'),
    reset,
  );
  withClient(subcommand(group, 'delete <name>', 'Delete a stopped group and its offsets', 'billing'), remove);
}
