/** `--config`: a Java properties file of broker settings, and of flags spelt with dots. */
import { Pair, parseLines } from 'dot-properties';
import { OperatorError } from '../../ipc/errors.js';
import { BROKER_SETTINGS } from '../../ipc/settings/broker.js';
import { findSetting, parseValue, SettingError } from '../../ipc/settings/setting.js';
import { FLAGS, type Flag, type FlagName, type Flags, propertyOf } from './flags.js';
import { readTextFile } from './text-file.js';
import { withoutUnit } from './units.js';

const FLAG_BY_KEY: Readonly<Record<string, FlagName>> = {
  ...Object.fromEntries(
    (Object.keys(FLAGS) as FlagName[])
      .filter((name) => name !== 'config' && name !== 'set')
      .map((name) => [propertyOf(name), name]),
  ),
  'broker.id': 'nodeId',
  'broker.rack': 'rack',
};

/** Kafka's settings that have another form here. Ignoring them could leave a port open that the file means to guard. */
const REPLACED: readonly [keys: RegExp, cure: string][] = [
  [/^log\.dirs?$/, 'use data.dir, with a directory that Kafka does not use'],
  [/^advertised\.listeners$/, 'use advertise'],
  [/^(listeners$|listener\.|inter\.broker\.|security\.inter\.)/, 'use host, port, auth and tls.cert'],
  [/^(process\.roles$|controller\.(quorum|listener)\.|zookeeper\.)/, 'a cluster needs only node.id and seeds'],
  [/^ssl\./, 'use tls.cert, tls.key and tls.ca'],
  [/^(sasl\.|authorizer\.)/, 'use auth=scram, which also turns ACLs on'],
];

function parsePair(key: string, text: string): Flags {
  const cure = REPLACED.find(([keys]) => keys.test(key))?.[1];
  if (cure !== undefined) throw new SettingError(`Millrace has no ${key}: ${cure}`);
  const found = findSetting({ ...BROKER_SETTINGS, ...FLAG_BY_KEY }, 'broker', key);
  if (typeof found === 'string')
    return { [found]: parseValue(key, { ...(FLAGS[found] as Flag), type: 'string' }, text) };
  parseValue(key, found, withoutUnit(key, text));
  return { set: [[key, text]] };
}

/** `later` wins, except that broker settings add up. */
export function mergeFlags(earlier: Flags, later: Flags): Flags {
  return { ...earlier, ...later, set: [...(earlier.set ?? []), ...(later.set ?? [])] };
}

export function readConfigFile(path: string): Flags {
  const source = readTextFile('--config', path);
  const pairs = parseLines(source, true).filter((node) => node instanceof Pair) as Required<Pair>[];
  return pairs.reduce<Flags>((flags, { key, value, range }) => {
    try {
      return mergeFlags(flags, parsePair(key, value.trim()));
    } catch (error) {
      if (!(error instanceof SettingError)) throw error;
      const line = source.slice(0, range[0]).split(/\r\n?|\n/).length;
      throw new OperatorError(`${path}, line ${line}: ${error.message}.`);
    }
  }, {});
}
