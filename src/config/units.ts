/** Sizes as people write them. */

const PREFIXES = 'kmgt';

/** `1048576`, `512k`, `64 MB` or `1.5GiB`. Every prefix is a power of 1024, as for the JVM and Docker. */
export function parseSize(text: string): number | undefined {
  const [, amount, prefix] = /^(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?$/i.exec(text.trim()) ?? [];
  if (amount === undefined) return undefined;
  return Math.round(Number(amount) * 1024 ** (prefix === undefined ? 0 : PREFIXES.indexOf(prefix.toLowerCase()) + 1));
}
