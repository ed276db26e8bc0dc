import { ShardThreads } from '../../shards/entry.js';
import type { NodeConfig } from '../config/node-config.js';
import { planMemory } from './memory.js';
import type { Node } from './node.js';

/** A node that is ready to start. Its threads come first, so that they load their code while this one loads its own. */
export async function createNode(config: NodeConfig, onFailure: (error: Error) => void): Promise<Node> {
  const memory = planMemory(config.memoryBytes, config.shards);
  // They log nothing until they are started.
  const threads = new ShardThreads(config.shards, { writeLog: (line) => writeLog(line), onFailure });
  const [{ Node }, { openLogOutput }] = await Promise.all([import('./node.js'), import('./log-output.js')]);
  const writeLog = await openLogOutput();
  return new Node(config, memory, threads, writeLog);
}
