export type Cell = string | number | boolean | null | readonly (string | number)[];

/** What a command has to say: `json` for scripts, `text` for people. */
export interface Report {
  readonly json: unknown;
  readonly text: string;
  /** Makes the exit status 1, for a report of bad news. */
  readonly failed?: boolean;
}

/** Characters that move a terminal's cursor, change its state or reorder its text. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** Spells out unsafe characters. The escapes are JSON's, so JSON without indentation keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function textOf(cell: Cell): string {
  if (typeof cell === 'boolean') return cell ? 'yes' : 'no';
  return printable(String(cell ?? '')) || '-';
}

/** Aligned columns, with numbers to the right. */
function align(rows: readonly (readonly Cell[])[]): string {
  const texts = rows.map((cells) => cells.map(textOf));
  const columns = (rows[0] ?? []).map((_, column) => ({
    width: texts.reduce((widest, cells) => Math.max(widest, cells[column]?.length ?? 0), 0),
    isNumeric: rows.some((cells) => typeof cells[column] === 'number'),
  }));
  const line = (cells: readonly string[]): string =>
    columns.map(({ width, isNumeric }, column) => cells[column]?.[isNumeric ? 'padStart' : 'padEnd'](width)).join('  ');
  return texts.map((cells) => line(cells).trimEnd()).join('\n');
}

/** One row for each item and one column for each of `fields`: `inSync` is headed IN-SYNC. */
export function table<Field extends string>(items: readonly Record<Field, Cell>[], ...fields: Field[]): string {
  const header = fields.map((field) => field.replace(/[A-Z]/g, '-$&').toUpperCase());
  return align([header, ...items.map((item) => fields.map((field) => item[field]))]);
}

export function listing<Field extends string>(items: readonly Record<Field, Cell>[], ...fields: Field[]): Report {
  return { json: items, text: table(items, ...fields) };
}

/** Labels and values, one pair to a line. */
export function facts(pairs: Readonly<Record<string, Cell>>): string {
  return align(Object.entries(pairs).map(([label, value]) => [label, textOf(value)]));
}

export function sections(...parts: (string | false)[]): string {
  return parts.filter((part) => part !== false).join('\n\n');
}

export function done(json: unknown, sentence: string): Report {
  return { json, text: printable(sentence) };
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

const PROGRESS_INTERVAL_MS = { terminal: 100, log: 5000 };

/** A line on standard error that is rewritten on a terminal, and elsewhere repeated seldom. */
export class Progress {
  private readonly isTerminal = process.stderr.isTTY === true;
  private shownAtMs = performance.now();
  private isShowing = false;

  show(status: () => string): void {
    if (performance.now() - this.shownAtMs < PROGRESS_INTERVAL_MS[this.isTerminal ? 'terminal' : 'log']) return;
    this.shownAtMs = performance.now();
    this.isShowing = this.isTerminal;
    process.stderr.write(this.isTerminal ? `\r\x1b[K${printable(status())}` : `${printable(status())}\n`);
  }

  clear(): void {
    if (this.isShowing) process.stderr.write('\r\x1b[K');
    this.isShowing = false;
  }
}
