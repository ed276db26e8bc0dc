import { type Command, Option } from 'commander';
import { OperatorError } from '../../../ipc/errors.js';
import { awaitMove, startMove, transferLeadership } from '../../operations/partitions.js';
import { index, listOf } from '../shared/arguments.js';
import { type Session, subcommand, withClient } from '../shared/client-command.js';
import { done, plural, type Report } from '../shared/output.js';

type MoveFlags = { to?: number[]; cancel?: boolean; wait: boolean };

async function move(
  { client, flags, progress }: Session<MoveFlags>,
  topic: string,
  partition: number,
): Promise<Report> {
  const { to = null, cancel, wait } = flags;
  if (to === null && !cancel) throw new OperatorError('give the new replicas with --to, or --cancel');
  const subject = `partition ${partition} of ${topic}`;
  await startMove(client, topic, partition, to);
  if (to === null) return done({ topic, partition, cancelled: true }, `Cancelled the move of ${subject}.`);
  if (wait) {
    const onProgress = (count: number): void => progress.show(() => `Waiting for ${plural(count, 'replica')}`);
    await awaitMove(client, topic, partition, to, onProgress);
  }
  return done({ topic, partition, replicas: to, finished: wait }, `${wait ? 'Moved' : 'Moving'} ${subject} to ${to}.`);
}

async function transfer({ client, flags }: Session<{ to: number }>, topic: string, partition: number): Promise<Report> {
  await transferLeadership(client, topic, partition, flags.to);
  return done({ topic, partition, leader: flags.to }, `Node ${flags.to} leads partition ${partition} of ${topic}.`);
}

export function define(partition: Command): void {
  withClient(
    subcommand(partition, 'move <topic>', "Change a partition's replicas", 'orders 0 --to 1,2,3', 'orders 0 --cancel')
      .argument('<partition>', 'its index', index)
      .option('--to <nodes>', 'the new replicas, the preferred leader first', listOf(index))
      .addOption(new Option('--cancel', 'go back to the replicas from before a move').conflicts('to'))
      .option('--no-wait', 'return once the move has begun'),
    move,
  );
  withClient(
    subcommand(partition, 'transfer <topic>', 'Make another replica the leader', 'orders 0 --to 2')
      .argument('<partition>', 'its index', index)
      .requiredOption('--to <node>', 'a replica that is in sync, which becomes the preferred leader', index),
    transfer,
  );
}
