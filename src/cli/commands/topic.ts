import type { Command } from 'commander';
import { KafkaError } from '../../../ipc/client/errors.js';
import { createTopic, deleteTopic } from '../../../ipc/client/topics.js';
import { OperatorError } from '../../../ipc/errors.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Position } from '../../operations/positions.js';
import * as topics from '../../operations/topics.js';
import { type Assignments, assignment, index, listOf, position, wholeNumber } from '../shared/arguments.js';
import { type Session, subcommand, withClient } from '../shared/client-command.js';
import { done, facts, listing, plural, type Report, sections, table } from '../shared/output.js';
import { defineRecordCommands } from './topic-records.js';

type CreateFlags = { partitions?: number; replicas?: number; set?: Assignments; ifNotExists?: boolean };
type AlterFlags = { partitions?: number; set?: Assignments; unset?: string[] };

async function create({ client, flags }: Session<CreateFlags>, name: string): Promise<Report> {
  try {
    const settings = Object.fromEntries(flags.set ?? []);
    const topic = topics.summarize(await createTopic(client, name, { ...flags, settings }));
    const shape = `${plural(topic.partitions, 'partition')} and ${plural(topic.replicas, 'replica')} of each`;
    return done({ ...topic, created: true }, `Created topic ${name}, with ${shape}.`);
  } catch (error) {
    if (!flags.ifNotExists || !(error instanceof KafkaError) || error.code !== ErrorCode.topicAlreadyExists)
      throw error;
    const topic = topics.summarize(await topics.freshTopic(client, name));
    return done({ ...topic, created: false }, `Topic ${name} exists already, and was left as it is.`);
  }
}

async function list({ client, flags }: Session<{ all?: boolean }>): Promise<Report> {
  const shown = (await topics.listTopics(client)).filter(({ internal }) => flags.all || !internal);
  return listing(shown, 'name', 'partitions', 'replicas');
}

async function describe({ client, flags }: Session<{ all?: boolean }>, name: string): Promise<Report> {
  const topic = await topics.describeTopic(client, name);
  const settings = topic.settings
    .filter(({ overridden }) => flags.all || overridden)
    .map(({ name, value, overridden }) => ({ setting: name, value, source: overridden ? 'topic' : 'broker' }));
  const text = sections(
    facts({ Topic: name, Id: topic.id }),
    table(topic.partitions, 'partition', 'leader', 'replicas', 'inSync', 'start', 'end'),
    settings.length > 0 && table(settings, 'setting', 'value', 'source'),
  );
  return { json: topic, text };
}

async function alter({ client, flags }: Session<AlterFlags>, name: string): Promise<Report> {
  const { set = [], unset = [], partitions } = flags;
  const changes = Object.fromEntries([...set, ...unset.map((setting) => [setting, null])]);
  const changesSettings = Object.keys(changes).length > 0;
  if (!changesSettings && partitions === undefined) {
    throw new OperatorError('nothing to alter; give --set, --unset or --partitions');
  }
  // Added partitions cannot be taken back, so they are checked first and made last.
  if (changesSettings && partitions !== undefined) await topics.checkGrowth(client, name, partitions);
  if (changesSettings) await topics.alterSettings(client, name, changes);
  if (partitions !== undefined) await topics.growTopic(client, name, partitions);
  return done({ name, settings: changes, partitions }, `Altered topic ${name}.`);
}

async function remove({ client }: Session<object>, names: string[]): Promise<Report> {
  // A misspelt name stops the command before anything is gone.
  for (const name of names) await topics.freshTopic(client, name);
  for (const name of new Set(names)) await deleteTopic(client, name);
  return done({ deleted: names }, `Deleted ${names.join(', ')}.`);
}

async function trim(session: Session<{ before: Position; partition?: number[] }>, name: string): Promise<Report> {
  const { before, partition } = session.flags;
  return listing(await topics.trimTopic(session.client, name, before, partition), 'partition', 'start');
}

export function define(topic: Command): void {
  const setting = ['--set <name=value>', "a setting, under Kafka's name; repeatable", assignment] as const;
  withClient(
    subcommand(topic, 'create <name>', 'Create a topic', 'orders', 'orders -p 12 -r 3 --set retention.ms=86400000')
      .option('-p, --partitions <count>', "default: the broker's num.partitions", wholeNumber(1))
      .option('-r, --replicas <count>', "default: the broker's default.replication.factor", wholeNumber(1, 32_767))
      .option(...setting)
      .option('--if-not-exists', 'succeed if the topic exists'),
    create,
  );
  withClient(subcommand(topic, 'list', 'List topics', '', '--json').option('-a, --all', 'include internal ones'), list);
  withClient(
    subcommand(
      topic,
      'describe <name>',
      "Show a topic's partitions, offsets and settings",
      'orders',
      'orders --all',
    ).option('-a, --all', 'include inherited settings'),
    describe,
  );
  withClient(
    subcommand(topic, 'alter <name>', 'Change settings or add partitions', 'orders --set cleanup.policy=compact')
      .option('-p, --partitions <count>', 'the new total; keys then map to other partitions', wholeNumber(1))
      .option(...setting)
      .option('--unset <name>', "go back to the broker's value; repeatable", listOf(String)),
    alter,
  );
  withClient(subcommand(topic, 'delete <names...>', 'Delete topics and their records', 'orders payments'), remove);
  withClient(
    subcommand(topic, 'trim <name>', 'Delete the oldest records', 'orders --before 2026-03-01T00:00Z')
      .requiredOption('--before <position>', 'an offset, a time, -N to keep the last N offsets, or latest', position)
      .option('-p, --partition <list>', 'default: all', listOf(index)),
    trim,
  );
  defineRecordCommands(topic);
}
