import { Client, type ClientOptions } from '../../ipc/client/client.js';
import type { Target } from './target.js';

/** A cluster that someone else runs. The bench only adds topics of its own to it, and deletes them again. */
export function remoteTarget(name: string, options: ClientOptions, pids: readonly number[]): Target {
  return {
    name,
    kind: 'remote',
    async start() {
      const client = new Client(options);
      await client.metadata([]);
      return { client, pids, stop: () => client.close() };
    },
  };
}
