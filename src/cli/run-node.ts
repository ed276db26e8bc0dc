/** Runs a node as this process, until a signal or a failure ends it. */
import type { Flags } from '../config/flags.js';
import { resolveConfig } from '../config/node-config.js';
import { PASSWORD_VARIABLE } from '../config/security-config.js';
import { createNode } from '../node/launch.js';
import { exitWith } from './exit.js';

export async function runNode(flags: Flags): Promise<void> {
  const config = resolveConfig(flags, process.env[PASSWORD_VARIABLE]);
  const node = await createNode(config, exitWith);

  let isStopping = false;
  const stop = async (signal: NodeJS.Signals): Promise<void> => {
    // npm passes on a Ctrl-C that the terminal has sent already, so a second signal cannot mean impatience.
    if (isStopping) return;
    isStopping = true;
    node.logger.info({ signal }, 'Stopping');
    await node.stop();
    node.logger.info('Stopped');
    process.exit(0);
  };
  process.on('SIGTERM', stop).on('SIGINT', stop);

  try {
    const endpoints = await node.start();
    node.logger.info({ ...endpoints, shards: config.shards }, `Ready on ${endpoints.bootstrap}`);
  } catch (error) {
    if (isStopping) return;
    await node.stop();
    throw error;
  }
}
