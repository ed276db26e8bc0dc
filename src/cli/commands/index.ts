import type { Command } from 'commander';
import { OperatorError } from '../../../ipc/errors.js';
import { exitWith } from '../exit.js';

interface Entry {
  readonly description: string;
  load(): Promise<{ define(command: Command): void }>;
}

const COMMANDS: Readonly<Record<string, Entry>> = {
  topic: { description: 'Manage topics, and write and read their records', load: () => import('./topic.js') },
  group: { description: 'Inspect consumer groups and move their offsets', load: () => import('./group.js') },
  cluster: { description: 'Check, shrink and balance the cluster', load: () => import('./cluster.js') },
  partition: { description: "Move a partition's replicas or its leadership", load: () => import('./partition.js') },
  user: { description: 'Manage users and their passwords', load: () => import('./user.js') },
  acl: { description: 'Manage what users may do', load: () => import('./acl.js') },
  bench: { description: 'Measure a broker, alone or beside another', load: () => import('./bench.js') },
};

/** Lists every command, but loads only the one that the command line names, so that it starts quickly. */
export async function addClientCommands(program: Command, words: readonly string[]): Promise<void> {
  const named = words[0] === 'help' ? words[1] : words[0];
  for (const [name, { description, load }] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(description);
    if (name !== named) continue;
    (await load()).define(command);
    process.stdout.on('error', onOutputError);
  }
}

/** A reader that has seen enough, such as `head`, is no failure. */
function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code === 'EPIPE') process.exit();
  exitWith(new OperatorError(`cannot write the output: ${error.message}`));
}
