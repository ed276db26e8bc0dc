/** The notation for settings: Kafka's types, each with its parser. */
import { closest } from 'fastest-levenshtein';

export type SettingType = 'boolean' | 'string' | 'int' | 'short' | 'long' | 'double' | 'list';

/** Settings as people write them, by name. */
export type Overrides = Readonly<Record<string, string>>;

/** A wrong name or value. The message names the setting and the cause. */
export class SettingError extends Error {
  override readonly name = 'SettingError';
}

export interface Kind<Value> {
  readonly type: SettingType;
  /** What `parse` accepts, as a phrase. */
  readonly expects: string;
  parse(text: string): Value | undefined;
}

export interface Setting<Value = unknown> extends Kind<Value> {
  /** The default, as text, so that 64-bit values show exactly. */
  readonly fallback: string;
  readonly description: string;
}

export type Table = Readonly<Record<string, Setting>>;
export type ValuesOf<T extends Table> = { readonly [Name in keyof T]: T[Name] extends Setting<infer V> ? V : never };

export const LONG_MAX = '9223372036854775807';
export const INT_MAX = 2 ** 31 - 1;

function integer(type: SettingType, min: number, max: bigint): Kind<number> {
  return {
    type,
    expects: `a whole number from ${min} to ${max}`,
    parse: (text) =>
      /^[+-]?\d{1,19}$/.test(text) && Number(text) >= min && BigInt(text) <= max ? Number(text) : undefined,
  };
}

export const short = (min: number): Kind<number> => integer('short', min, 32767n);
export const int = (min: number, max = INT_MAX): Kind<number> => integer('int', min, BigInt(max));
export const long = (min: number): Kind<number> => integer('long', min, BigInt(LONG_MAX));

export const ratio: Kind<number> = {
  type: 'double',
  expects: 'a number from 0 to 1',
  parse: (text) => (text !== '' && Number(text) >= 0 && Number(text) <= 1 ? Number(text) : undefined),
};

export const flag: Kind<boolean> = {
  type: 'boolean',
  expects: 'true or false',
  parse: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined),
};

export const text: Kind<string> = { type: 'string', expects: 'text', parse: (value) => value };

/** For a list whose items nobody reads. Split, it would take many times the memory, in every thread. */
export const unreadList: Kind<string> = { ...text, type: 'list' };

export function oneOf<const Choice extends string>(...choices: Choice[]): Kind<Choice> {
  return {
    type: 'string',
    expects: `one of ${choices.join(', ')}`,
    parse: (value) => choices.find((choice) => choice === value),
  };
}

export function splitList(value: string): string[] {
  return value.trim() === '' ? [] : value.split(',').map((item) => item.trim());
}

export function listOf<Item>(kind: Kind<Item>): Kind<readonly Item[]> {
  return {
    type: 'list',
    expects: `a comma-separated list, each item being ${kind.expects}`,
    parse(value) {
      const items = [...new Set(splitList(value))].map(kind.parse);
      return items.every((item) => item !== undefined) ? items : undefined;
    },
  };
}

export function setting<Value>(
  kind: Kind<Value>,
  fallback: string | number | boolean,
  description: string,
): Setting<Value> {
  return { ...kind, fallback: String(fallback), description };
}

const LONGEST_QUOTE = 100;

/** Users' text, made fit for a one-line message. */
export function quote(value: string): string {
  return JSON.stringify(value.length > LONGEST_QUOTE ? `${value.slice(0, LONGEST_QUOTE)}...` : value);
}

export function parseValue<Value>(name: string, kind: Kind<Value>, value: string): Value {
  const parsed = kind.parse(value.trim());
  if (parsed === undefined) throw new SettingError(`${name} must be ${kind.expects}, not ${quote(value)}`);
  return parsed;
}

export function findSetting<S>(table: Readonly<Record<string, S>>, scope: 'broker' | 'topic', name: string): S {
  const found = Object.hasOwn(table, name) ? table[name] : undefined;
  if (found !== undefined) return found;
  const nearest = closest(name.slice(0, LONGEST_QUOTE), Object.keys(table));
  throw new SettingError(`${quote(name)} is not a ${scope} setting; the nearest is ${nearest}`);
}
