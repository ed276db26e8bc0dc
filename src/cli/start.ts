import { Command, InvalidArgumentError, Option } from 'commander';
import { FLAGS, type Flag, type Flags, optionOf, variableOf } from '../config/flags.js';

const EXAMPLES = `
Examples:
  millrace start
  millrace start --data-dir /var/lib/millrace --set num.partitions=6
  millrace start --node-id 1 --port 9093 --admin-port 9645 --rpc-port 33245 --seeds 127.0.0.1:33145`;

function toOption(name: string, flag: Flag): Option {
  const fallback = flag.fallback === undefined ? '' : ` Default: ${flag.fallback}.`;
  const value = flag.placeholder === null ? '[true|false]' : `<${flag.placeholder}>`;
  return new Option(`${optionOf(name)} ${value}`, flag.description + fallback)
    .env(variableOf(name))
    .argParser((text, earlier: unknown) => {
      const value = flag.parse(text.trim());
      if (value === undefined) throw new InvalidArgumentError(`It must be ${flag.expects}.`);
      return earlier !== undefined && flag.join ? flag.join(earlier, value) : value;
    });
}

export function startCommand(): Command {
  const command = new Command('start').description('Run a broker').addHelpText('after', EXAMPLES);
  for (const [name, flag] of Object.entries<Flag>(FLAGS)) command.addOption(toOption(name, flag));
  // Loaded late, so that other commands do not pay for the broker's code.
  return command.action(async (flags: Flags) => (await import('./run-node.js')).runNode(flags));
}
