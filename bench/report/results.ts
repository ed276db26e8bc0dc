import { availableParallelism, cpus, release, totalmem, type } from 'node:os';
import type { Measurement } from '../measure.js';

/** One figure of one scenario, for every column. */
export interface Row extends Omit<Measurement, 'value'> {
  readonly scenario: string;
  /** By column, the value of each run. */
  readonly runs: Record<string, number[]>;
}

export interface Failure {
  readonly scenario: string;
  readonly column: string;
  readonly message: string;
}

export function median(values: readonly number[] | undefined): number | null {
  if (values === undefined) return null;
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

/** How many times better the column `subject` is than `peer`, whichever way the figure points. */
export function advantage(row: Row, subject: string, peer: string): number | null {
  const [ours, theirs] = [median(row.runs[subject]), median(row.runs[peer])];
  if (!ours || !theirs || row.better === null) return null;
  return row.better === 'higher' ? ours / theirs : theirs / ours;
}

/** All that a bench found. This is also the layout of its JSON file. */
export class Results {
  readonly machine =
    `${availableParallelism()} cores (${cpus()[0]?.model.trim()}), ${Math.round(totalmem() / 2 ** 30)} GiB, ` +
    `${type()} ${release()}, Node ${process.version}`;
  readonly rows: Row[] = [];
  readonly failures: Failure[] = [];

  /** The first column is the subject, which is compared with each of the others. */
  constructor(
    readonly columns: readonly string[],
    readonly method: string,
  ) {}

  find(scenario: string, name: string): Row | undefined {
    return this.rows.find((row) => row.scenario === scenario && row.name === name);
  }

  add(scenario: string, column: string, measurements: readonly Measurement[]): void {
    for (const { value, ...figure } of measurements.filter(({ value }) => Number.isFinite(value))) {
      const known = this.find(scenario, figure.name);
      const row = known ?? { scenario, ...figure, runs: {} };
      if (known === undefined) this.rows.push(row);
      row.runs[column] = [...(row.runs[column] ?? []), value];
    }
  }
}
