import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULTS, variableOf } from '../config/flags.js';
import type { LogFlags } from './inspect-logs.js';

function parsePartition(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** Its code is loaded late, so that other commands do not pay for it. */
function subcommand(parent: Command, name: 'dump' | 'verify', description: string): Command {
  const dataDir = new Option('--data-dir <DIR>', "The stopped node's data directory.");
  return parent
    .command(name)
    .description(description)
    .addOption(dataDir.env(variableOf('dataDir')).default(DEFAULTS.dataDir))
    .option('--topic <NAME>', 'Only the partitions of this topic.')
    .option('--partition <N>', 'Only this partition.', parsePartition)
    .action(async (flags: LogFlags) => (await import('./inspect-logs.js'))[name](flags));
}

export function addLogCommand(program: Command): void {
  const log = program.command('log').description("Read a stopped node's files");
  const dump = subcommand(log, 'dump', 'Print each log as a line of JSON and, with --topic, each of its batches');
  dump.option('--records', 'With --topic, print keys, values and headers too.');
  subcommand(log, 'verify', 'Check every checksum and offset, and exit with 1 if anything is damaged');
}
