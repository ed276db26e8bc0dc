import { advantage, median, type Results } from './results.js';

/** Three digits are all that the noise leaves. */
export function formatNumber(value: number | null): string {
  return value?.toLocaleString('en-US', { maximumSignificantDigits: 3 }) ?? '';
}

export function formatRatio(ratio: number | null): string {
  return ratio === null ? '' : `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`;
}

/** A table that lines up in a terminal too. */
export function toMarkdown(results: Results): string {
  const [subject = '', ...others] = results.columns;
  const peers = others.filter((column) => results.rows.some(({ runs }) => column in runs));
  const columns = [subject, ...peers];
  const header = ['Scenario', 'Measure', ...columns, ...peers.map((peer) => `Against ${peer}`)];
  const body = results.rows.map((row, index) => [
    results.rows[index - 1]?.scenario === row.scenario ? '' : row.scenario,
    row.unit === '' ? row.name : `${row.name}, ${row.unit}`,
    ...columns.map((column) => formatNumber(median(row.runs[column]))),
    ...peers.map((peer) => formatRatio(advantage(row, subject, peer))),
  ]);
  const widths = header.map((_, index) => Math.max(...[header, ...body].map((cells) => cells[index]?.length ?? 0)));
  const isText = (index: number): boolean => index < 2;
  const line = (cells: readonly string[]): string => {
    const padded = cells.map((cell, index) => cell[isText(index) ? 'padEnd' : 'padStart'](widths[index] as number));
    return `| ${padded.join(' | ')} |`;
  };
  const rule = widths.map((width, index) => '-'.repeat(width - 1) + (isText(index) ? '-' : ':'));
  const ratioNote = peers.length > 0 ? ` A ratio above 1 favours ${subject}.` : '';
  return [
    ...[header, rule, ...body].map(line),
    '',
    `${results.method} ${results.machine}.${ratioNote}`,
    ...results.failures.map(({ scenario, column, message }) => `\nFAILED: ${scenario} on ${column}: ${message}`),
    '',
  ].join('\n');
}
