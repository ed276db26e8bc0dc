/** Sizes and durations as people write them. */
import ms from 'ms';

const PREFIXES = 'kmgt';
const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, seconds: 1000, minutes: 60_000, hours: 3_600_000 };

/** `1048576`, `512k`, `64 MB` or `1.5GiB`. Every prefix is a power of 1024, as for the JVM and Docker. */
export function parseSize(text: string): number | undefined {
  const [, amount, prefix] = /^(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?$/i.exec(text.trim()) ?? [];
  if (amount === undefined) return undefined;
  const bytes = Number(amount) * 1024 ** (prefix === undefined ? 0 : PREFIXES.indexOf(prefix.toLowerCase()) + 1);
  return prefix === undefined && !Number.isInteger(bytes) ? undefined : Math.round(bytes);
}

/**
 * A setting's value in the unit that its name ends with: `7d` for `log.retention.hours` gives `168`. Anything else,
 * a fraction of that unit included, comes back unchanged for the setting's own check to judge.
 */
export function withoutUnit(name: string, text: string): string {
  if (!/^\d.*[a-z]$/i.test(text)) return text;
  const unitMs = UNIT_MS[name.slice(name.lastIndexOf('.') + 1)];
  const isSize = /\.bytes(\.|$)|\.buffer\.size$/.test(name);
  const amount = unitMs !== undefined ? ms(text as ms.StringValue) / unitMs : isSize ? parseSize(text) : undefined;
  return Number.isSafeInteger(amount) ? String(amount) : text;
}
