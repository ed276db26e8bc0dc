/** Figures and record contents, as text. */
import type { JsonBytes } from '../../operations/record-json.js';

export const UNKNOWN = '–';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const threeDigits = (value: number): number => (value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export const count = (value: number | null | undefined): string => (value == null ? UNKNOWN : whole.format(value));
export const compact = (value: number): string => rough.format(value);
export const percent = (share: number): string => `${threeDigits(Math.round(share * 1000) / 10)}%`;
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export function bytes(value: number | undefined): string {
  if (value === undefined) return UNKNOWN;
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${threeDigits(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

export function duration(milliseconds: number): string {
  return milliseconds >= 1000 ? `${threeDigits(milliseconds / 1000)} s` : `${threeDigits(milliseconds)} ms`;
}

/** A producer may give any number, also one that is no date. */
export function time(timestamp: number): string {
  const date = new Date(timestamp);
  return timestamp < 0 || Number.isNaN(date.getTime()) ? UNKNOWN : date.toISOString();
}

/** Control characters, and those that reorder text, are spelt out so that a name cannot pass for another. */
export function visible(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function contentOf(content: JsonBytes): { text: string; note: string | null } {
  if (content === null) return { text: '', note: 'null' };
  if (typeof content !== 'string') return { text: content.base64, note: 'base64' };
  return { text: content, note: content === '' ? 'empty' : null };
}

const MAX_INDENT = 40;

/** Null unless `text` is a JSON object or array. It only moves spaces, since parsing would round long numbers. */
export function indentJson(text: string): string | null {
  try {
    if (typeof JSON.parse(text) !== 'object') return null;
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(Math.min(depth, MAX_INDENT))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|[{[]\s*[}\]]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token === '{' || token === '[' || token === ',') return token + newLine();
    if (token === '}' || token === ']') return newLine() + token;
    return token === ':' ? ': ' : token.trim();
  });
}
