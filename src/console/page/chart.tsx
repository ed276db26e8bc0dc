import type { JSX } from 'preact';
import { HISTORY_MS, type Reading } from './data.js';
import { UNKNOWN, visible } from './format.js';

const COLOURS = 8;
const SIZE = 1000;
/** A longer silence, as while the tab was hidden, is shown as a gap. */
const GAP_MS = 15_000;
/** A new chart starts with this much time on its axis, and grows. */
const SHORTEST_SPAN_MS = 10_000;

/** By the name of each line: its value at one moment, or null where there is none. */
export type Values = ReadonlyMap<string, number | null>;

interface ChartProps {
  readonly title: string;
  readonly readings: readonly Reading<Values>[];
  readonly format: (value: number) => string;
  /** The axis goes at least this high. */
  readonly floor: number;
  /** Bytes are round in powers of two. */
  readonly binary?: boolean;
}

function roundUp(value: number, binary: boolean): number {
  if (binary) return 2 ** Math.ceil(Math.log2(value));
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

export function Chart({ title, readings, format, floor, binary = false }: ChartProps): JSX.Element {
  const latest = readings.at(-1);
  const names = [...(latest?.value.keys() ?? [])];
  const highest = readings.reduce(
    (most, { value }) => Math.max(most, ...names.map((name) => value.get(name) ?? 0)),
    floor,
  );
  const top = roundUp(highest, binary);
  const endMs = latest?.atMs ?? 0;
  const spanMs = Math.min(HISTORY_MS, Math.max(SHORTEST_SPAN_MS, endMs - (readings[0]?.atMs ?? 0)));

  const pathOf = (name: string): string => {
    let previousMs = -Infinity;
    const steps = readings.map(({ atMs, value }) => {
      const height = value.get(name) ?? null;
      const isJoined = atMs - previousMs < GAP_MS;
      previousMs = height === null ? -Infinity : atMs;
      if (height === null) return '';
      const point = `${Math.round(SIZE * (1 - (endMs - atMs) / spanMs))} ${Math.round(SIZE * (1 - height / top))}`;
      // A line of no length shows as a dot.
      return isJoined ? `L${point}` : `M${point}h0`;
    });
    return steps.join('');
  };

  return (
    <figure class="card chart" aria-label={title}>
      <figcaption>{title}</figcaption>
      <div class="plot">
        <div class="scale">
          {[top, top / 2, 0].map((value) => (
            <span key={value}>{format(value)}</span>
          ))}
        </div>
        <svg viewBox={`0 0 ${SIZE} ${SIZE}`} preserveAspectRatio="none" aria-hidden="true">
          <path class="grid" d={`M0 0H${SIZE}M0 ${SIZE / 2}H${SIZE}M0 ${SIZE}H${SIZE}`} />
          {names.map((name, index) => (
            <path key={name} class={`line colour-${index % COLOURS}`} d={pathOf(name)} />
          ))}
        </svg>
        <div class="span">
          <span>{Math.round(spanMs / 1000)} s ago</span>
          <span>now</span>
        </div>
      </div>
      <ul class="legend">
        {names.map((name, index) => {
          const value = latest?.value.get(name) ?? null;
          return (
            <li key={name} class={`colour-${index % COLOURS}`}>
              <span>{visible(name)}</span> <b>{value === null ? UNKNOWN : format(value)}</b>
            </li>
          );
        })}
      </ul>
    </figure>
  );
}
