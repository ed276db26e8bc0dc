/** Turns what the operator gave, on the command line or to `startBroker`, into one checked description of a node. */

import { availableParallelism, hostname } from 'node:os';
import { resolve } from 'node:path';
import { OperatorError } from '../../ipc/errors.js';
import type { Address } from '../../ipc/links/network.js';
import { type BrokerSettings, parseBrokerSettings } from '../../ipc/settings/broker.js';
import { SettingError } from '../../ipc/settings/setting.js';
import { parseStoreUrl, type Tiering } from '../../ipc/store-url.js';
import { isWildcard } from './address.js';
import { mergeFlags, readConfigFile } from './config-file.js';
import { DEFAULTS, type Flags } from './flags.js';
import { resolveSecurity, type SecurityConfig } from './security-config.js';
import { withoutUnit } from './units.js';

const MAX_PORT = 65_535;
const TIERING_SETTING = 'remote.log.storage.system.enable';

/** Plain data. A port of 0 is a free one. */
export interface NodeConfig {
  readonly dataDirectory: string;
  readonly host: string;
  readonly port: number;
  readonly adminPort: number;
  readonly rpcPort: number;
  /** With port 0, the port that is bound. */
  readonly advertise: Address;
  /** Where other nodes reach this one. */
  readonly rpcHost: string;
  /** Undefined leaves it to the data directory. */
  readonly nodeId: number | undefined;
  readonly seeds: readonly Address[];
  readonly rack: string | null;
  readonly shards: number;
  readonly memoryBytes: number | undefined;
  readonly logLevel: string;
  readonly settings: BrokerSettings;
  readonly security: SecurityConfig;
  readonly tiering: Tiering | null;
}

function resolveTiering({ tieredStorage, restore = false }: Flags): Tiering | null {
  if (tieredStorage !== undefined) return { location: parseStoreUrl(tieredStorage), restore };
  if (restore) throw new OperatorError('--restore needs --tiered-storage, to say where the cluster is kept.');
  return null;
}

function resolveSettings(flags: Flags): BrokerSettings {
  const given = Object.fromEntries((flags.set ?? []).map(([name, text]) => [name, withoutUnit(name, text)]));
  // Only the flag can say where the store is, so it overrules a setting carried over from Kafka.
  if (flags.tieredStorage === undefined) delete given[TIERING_SETTING];
  else given[TIERING_SETTING] = 'true';
  try {
    return parseBrokerSettings(given);
  } catch (error) {
    throw error instanceof SettingError ? new OperatorError(`${error.message}.`) : error;
  }
}

export function resolveConfig(given: Flags, superuserPassword?: string): NodeConfig {
  const flags = given.config === undefined ? given : mergeFlags(readConfigFile(given.config), given);
  const security = resolveSecurity(flags, superuserPassword);
  const { host = DEFAULTS.host, port = DEFAULTS.port, seeds = [] } = flags;
  const shards = flags.shards ?? Math.max(1, availableParallelism() - 1);
  const advertise = flags.advertise ?? { host: isWildcard(host) ? hostname() : host, port: 0 };
  // Whoever asks for one free port runs several brokers side by side, and wants no other port to clash either.
  const adminPort = flags.adminPort ?? (port === 0 ? 0 : DEFAULTS.adminPort);
  const rpcPort = flags.rpcPort ?? (port === 0 && seeds.length === 0 ? 0 : DEFAULTS.rpcPort);
  if (rpcPort + shards - 1 > MAX_PORT) {
    throw new OperatorError(`--rpc-port ${rpcPort} leaves no room for a port for each of ${shards} shards. Lower it.`);
  }
  if (isWildcard(advertise.host)) {
    throw new OperatorError(
      `Clients cannot connect to ${advertise.host}. Give --advertise a name or address of this machine.`,
    );
  }
  return {
    dataDirectory: resolve(flags.dataDir ?? DEFAULTS.dataDir),
    host,
    port,
    adminPort,
    rpcPort,
    advertise,
    rpcHost: flags.rpcHost ?? (isWildcard(security.rpcBindHost) ? advertise.host : security.rpcBindHost),
    nodeId: flags.nodeId,
    seeds,
    rack: flags.rack ?? null,
    shards,
    memoryBytes: flags.memory,
    logLevel: flags.logLevel ?? DEFAULTS.logLevel,
    settings: resolveSettings(flags),
    security,
    tiering: resolveTiering(flags),
  };
}
