import { formatNumber, formatRatio } from './markdown.js';
import { advantage, median, type Results, type Row } from './results.js';

const WIDTH = 820;
const LABEL_WIDTH = 210;
const BAR_WIDTH = 470;
const BAR_HEIGHT = 15;
const GAP = 14;
const LEGEND_HEIGHT = 44;
const LEGEND_STEP = 150;
const COLOURS = ['#0b7a75', '#c2571a', '#e0a458', '#9aa0a6'];

function text(x: number, y: number, content: string, attributes = ''): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${Math.round(x)}" y="${y}" ${attributes}>${escaped}</text>`;
}

function bar(x: number, y: number, width: number, column: number): string {
  return `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="${BAR_HEIGHT - 3}" fill="${COLOURS[column]}"/>`;
}

/** One scenario's bars, scaled to the longest of them. */
function group(row: Row, columns: readonly string[], top: number): { shapes: string[]; height: number } {
  const bars = columns
    .map((name, column) => ({ name, column, value: median(row.runs[name]) ?? Number.NaN }))
    .filter(({ value }) => !Number.isNaN(value));
  const scale = BAR_WIDTH / (Math.max(...bars.map(({ value }) => value)) || 1);
  const caption = row.better === 'higher' ? row.unit : `${row.name}, ${row.unit || 'count'}; less is better`;
  const shapes = [
    text(12, top + 10, row.scenario, 'font-weight="bold"'),
    text(12, top + 24, caption, 'fill="#666" font-size="10"'),
  ];
  for (const [index, { name, column, value }] of bars.entries()) {
    const y = top + index * BAR_HEIGHT;
    const ratio = column === 0 ? '' : formatRatio(advantage(row, columns[0] as string, name));
    const label = ratio === '' ? formatNumber(value) : `${formatNumber(value)} (${ratio})`;
    shapes.push(bar(LABEL_WIDTH, y, value * scale, column), text(LABEL_WIDTH + value * scale + 6, y + 10, label));
  }
  return { shapes, height: Math.max(2, bars.length) * BAR_HEIGHT + GAP };
}

/** The first figure of each scenario, as bars. */
export function toChart({ columns, rows }: Results): string {
  const shapes = columns.flatMap((name, column) => {
    const x = LABEL_WIDTH + column * LEGEND_STEP;
    return [bar(x, 12, 12, column), text(x + 18, 22, name)];
  });
  let top = LEGEND_HEIGHT;
  for (const row of rows.filter((row, index) => rows[index - 1]?.scenario !== row.scenario)) {
    const drawn = group(row, columns, top);
    shapes.push(...drawn.shapes);
    top += drawn.height;
  }
  const note = `In brackets: how many times better ${columns[0]} is. Each scenario has a scale of its own.`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${top + 20}" font-family="sans-serif" font-size="12">`,
    '<title>Benchmark results</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...shapes,
    text(12, top + 8, note, 'fill="#666"'),
    '</svg>\n',
  ].join('\n');
}
