import { Command } from 'commander';
import { allowCollecting } from '../../ipc/garbage.js';
import { addClientCommands } from './commands/index.js';
import { exitWith } from './exit.js';
import { addLogCommand } from './log.js';
import { startCommand } from './start.js';

/** Runs the command that `process.argv` names. */
export function main(version: string): void {
  allowCollecting();
  const program = new Command('millrace')
    .description('A Kafka-compatible streaming broker that flushes every write')
    .version(version)
    .configureOutput({
      outputError: (text, write) =>
        write(
          `${text
            .trim()
            .replace(/^error/, 'millrace')
            .replace(/\p{Cc}+/gu, ' ')}\n`,
        ),
    });
  program.addCommand(startCommand().copyInheritedSettings(program));
  addLogCommand(program);
  addClientCommands(program, process.argv.slice(2))
    .then(() => program.parseAsync())
    .catch(exitWith);
}
