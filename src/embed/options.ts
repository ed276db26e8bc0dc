import { closest } from 'fastest-levenshtein';
import { OperatorError } from '../../ipc/errors.js';
import { mergeFlags, readConfigFile } from '../config/config-file.js';
import { FLAGS, type Flag, type Flags } from '../config/flags.js';
import { type NodeConfig, resolveConfig } from '../config/node-config.js';
import type { BrokerOptions } from './api.js';

const MEMORY_BYTES_PER_SHARD = 128 * 2 ** 20;

/** Options go through the parsers of the command line, so that both accept and refuse the same. */
function parseOption(name: string, given: unknown): unknown {
  if (!Object.hasOwn(FLAGS, name)) {
    const nearest = closest(name, [...Object.keys(FLAGS), 'settings', 'topics', 'superuserPassword']);
    throw new OperatorError(`${name} is not an option; the nearest is ${nearest}.`);
  }
  const flag: Flag = FLAGS[name as keyof typeof FLAGS];
  const value = flag.parse(String(given));
  if (value === undefined) throw new OperatorError(`The option ${name} must be ${flag.expects}.`);
  return value;
}

/** With `isTemporary`, the caller named no `dataDir`. */
export function toConfig(
  { settings = {}, superuserPassword, ...options }: BrokerOptions,
  isTemporary: boolean,
): NodeConfig {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const parsed: Flags = Object.fromEntries(given.map(([name, value]) => [name, parseOption(name, value)]));
  const set = Object.entries(settings).map(([name, value]): [string, string] => [name, String(value)]);
  const filed = parsed.config === undefined ? {} : readConfigFile(parsed.config);
  if (isTemporary && filed.dataDir !== undefined) {
    throw new OperatorError(`${parsed.config} sets data.dir, but an embedded broker needs it as the option dataDir.`);
  }
  const flags = mergeFlags(mergeFlags(filed, parsed), { set });
  const shards = flags.shards ?? 1;
  const defaults: Flags = {
    port: 0,
    adminPort: 0,
    rpcPort: 0,
    shards,
    memory: shards * MEMORY_BYTES_PER_SHARD,
    logLevel: 'error',
  };
  return resolveConfig({ ...defaults, ...flags }, superuserPassword);
}
