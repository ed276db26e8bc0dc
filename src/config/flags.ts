/** The flags of `millrace start`. Its help, its variables, the embedding API and the manual all follow this table. */
import type { Address } from '../../ipc/links/network.js';
import { parseAddress, parsePort } from './address.js';
import { parseSize } from './units.js';

export const DEFAULTS = {
  dataDir: './data',
  host: '127.0.0.1',
  port: 9092,
  adminPort: 9644,
  rpcPort: 33145,
  logLevel: 'info',
} as const;

const MAX_SHARDS = 256;
const MAX_NODE_ID = 2 ** 31 - 1;

interface Value<T> {
  /** Its name in the help. Null for a switch, whose value may be left out. */
  readonly placeholder: string | null;
  /** What `parse` accepts, as a phrase. */
  readonly expects: string;
  parse(text: string): T | undefined;
  /** Joins the values of a flag that is given twice. Without it, the last one wins. */
  join?(earlier: T, later: T): T;
}

export interface Flag<T = unknown> extends Value<T> {
  readonly description: string;
  /** The default, for people to read. */
  readonly fallback?: string | number;
}

function words(placeholder: string): Value<string> {
  return { placeholder, expects: 'text that is not empty', parse: (text) => text || undefined };
}

function wholeNumber(min: number, max: number): Value<number> {
  return {
    placeholder: 'number',
    expects: `a whole number from ${min} to ${max}`,
    parse: (text) => (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined),
  };
}

function oneOf<const Choice extends string>(placeholder: string, ...choices: Choice[]): Value<Choice> {
  return {
    placeholder,
    expects: `one of ${choices.join(', ')}`,
    parse: (text) => choices.find((choice) => choice === text.toLowerCase()),
  };
}

function listOf<T>(item: Omit<Value<T>, 'join'>, separator: RegExp): Value<T[]> {
  return {
    ...item,
    parse(text) {
      const items = text
        .split(separator)
        .filter((part) => part !== '')
        .map(item.parse);
      return items.every((parsed) => parsed !== undefined) ? items : undefined;
    },
    join: (earlier, later) => [...earlier, ...later],
  };
}

function address(defaultPort: number): Value<Address> {
  return { placeholder: 'host:port', expects: 'HOST or HOST:PORT', parse: (text) => parseAddress(text, defaultPort) };
}

const host: Value<string> = {
  placeholder: 'host',
  expects: 'a name or an address, without a port',
  parse(text) {
    const parsed = parseAddress(text, -1);
    return parsed?.port === -1 ? parsed.host : undefined;
  },
};

const toggle: Value<boolean> = {
  placeholder: null,
  expects: 'true or false',
  parse: (text) => (/^(true|yes|on|1)$/i.test(text) ? true : /^(false|no|off|0|)$/i.test(text) ? false : undefined),
};

const port: Value<number> = { placeholder: 'port', expects: 'a port from 0 to 65535', parse: parsePort };
const size: Value<number> = { placeholder: 'size', expects: 'a size such as 512MiB or 4GiB', parse: parseSize };

const assignment: Value<[name: string, value: string]> = {
  placeholder: 'name=value',
  expects: 'NAME=VALUE',
  parse(text) {
    const at = text.indexOf('=');
    return at > 0 ? [text.slice(0, at).trim(), text.slice(at + 1).trim()] : undefined;
  },
};

function flag<T>(value: Value<T>, description: string, fallback?: string | number): Flag<T> {
  return { ...value, description, fallback };
}

export const FLAGS = {
  dataDir: flag(words('directory'), 'Where the data is kept.', DEFAULTS.dataDir),
  host: flag(host, 'The address to listen on, for all ports.', DEFAULTS.host),
  port: flag(port, 'The Kafka port. With 0, all three ports default to free ones.', DEFAULTS.port),
  advertise: flag(address(0), 'Where clients are told to connect.', 'the address listened on'),
  adminPort: flag(port, 'The HTTP port for readiness, metrics and the console.', DEFAULTS.adminPort),
  shards: flag(
    wholeNumber(1, MAX_SHARDS),
    'Threads that hold partitions. It may change between starts.',
    'cores less one',
  ),
  memory: flag(size, 'Memory for caches and buffers.', '1GiB, or 64MiB a shard if that is more'),
  logLevel: flag(
    oneOf('level', 'trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'),
    'The least severe level that is logged.',
    DEFAULTS.logLevel,
  ),
  config: flag(words('file'), 'A .properties file of broker settings and flags. Flags and variables override it.'),
  set: flag(
    listOf(assignment, /\s+(?=[\w.]+=)/),
    "A broker setting, under Kafka's name. Repeat the flag, or separate settings with spaces.",
  ),
  nodeId: flag(wholeNumber(0, MAX_NODE_ID), "This node's id in its cluster.", "the data directory's, at first 0"),
  rpcPort: flag(port, 'The first port for other nodes. Each shard takes one, counting up.', DEFAULTS.rpcPort),
  rpcHost: flag(
    host,
    'The name by which other nodes reach this one.',
    '--host, or the advertised name if that is 0.0.0.0',
  ),
  seeds: flag(
    listOf(address(DEFAULTS.rpcPort), /\s*,\s*/),
    'RPC addresses, separated by commas: all founders, this one included, or any member of a cluster to join.',
  ),
  rack: flag(words('name'), 'The rack or zone. Replicas are spread across them.'),
  tieredStorage: flag(
    words('url'),
    'Where tiered topics keep their data: s3://BUCKET/PREFIX, azblob://CONTAINER/PREFIX or file:///DIRECTORY.',
  ),
  restore: flag(toggle, 'On empty data directories, brings back the cluster that --tiered-storage holds.'),
  auth: flag(oneOf('method', 'none', 'scram'), 'With scram, clients must log in and ACLs apply.', 'none'),
  superuser: flag(
    words('name'),
    'A user whom ACLs do not bind. If it does not exist, it is created with MILLRACE_SUPERUSER_PASSWORD.',
  ),
  allowAnonymous: flag(toggle, 'Lets clients in without a login although --host is not loopback.'),
  tlsCert: flag(words('file'), 'The PEM certificate chain. Turns TLS on for all ports, and is reloaded on change.'),
  tlsKey: flag(words('file'), 'The PEM private key of the certificate.'),
  tlsCa: flag(words('file'), 'The PEM authorities whose certificates identify clients and nodes. Turns ACLs on.'),
  clusterSecretFile: flag(words('file'), 'A secret that all nodes share, and prove to each other.'),
};

export type FlagName = keyof typeof FLAGS;
export type Flags = { readonly [Name in FlagName]?: (typeof FLAGS)[Name] extends Flag<infer T> ? T : never };

/** `dataDir` is `--data-dir`. */
export function optionOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** `dataDir` is `data.dir` in a configuration file. */
export function propertyOf(name: string): string {
  return optionOf(name).slice(2).replaceAll('-', '.');
}

/** `dataDir` is `MILLRACE_DATA_DIR`. */
export function variableOf(name: string): string {
  return `MILLRACE_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}
