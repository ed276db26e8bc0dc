/** What the pages are made of. */
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ROWS_PER_PAGE } from '../contract.js';
import { count, visible } from './format.js';

export type Tone = 'good' | 'warning' | 'bad' | 'plain';

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Problem({ message }: { message: string | null }): JSX.Element | null {
  return message === null ? null : (
    <p class="problem" role="alert">
      {visible(message)}
    </p>
  );
}

/** What a page shows until its first answer. */
export function Pending({ error }: { error: string | null }): JSX.Element {
  return error === null ? <p class="empty">Loading…</p> : <Problem message={error} />;
}

export function Figures({
  figures,
}: {
  figures: readonly [label: string, value: ComponentChildren, tone?: Tone][];
}): JSX.Element {
  return (
    <dl class="figures">
      {figures.map(([label, value, tone]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class={tone}>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export type Column<Row> = readonly [title: string, cell: (row: Row) => ComponentChildren, kind?: 'number'];

interface TableProps<Row> {
  readonly label: string;
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  readonly empty?: ComponentChildren;
}

export function Table<Row>({ label, columns, rows, empty }: TableProps<Row>): JSX.Element {
  if (rows.length === 0) return <p class="card empty">{empty}</p>;
  return (
    <div class="card scrolls">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(([title, , kind]) => (
              <th key={title} class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {columns.map(([title, cell, kind]) => (
                <td key={title} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({
  first,
  total,
  onMove,
}: {
  first: number;
  total: number;
  onMove: (first: number) => void;
}): JSX.Element | null {
  if (total <= ROWS_PER_PAGE) return null;
  const pages = Array.from({ length: Math.ceil(total / ROWS_PER_PAGE) }, (_, page) => page * ROWS_PER_PAGE);
  return (
    <div class="pager">
      <button type="button" disabled={first === 0} onClick={() => onMove(first - ROWS_PER_PAGE)}>
        Previous
      </button>
      <select aria-label="Page" value={first} onChange={(event) => onMove(Number(event.currentTarget.value))}>
        {pages.map((start) => (
          <option key={start} value={start}>
            {count(start + 1)}–{count(Math.min(total, start + ROWS_PER_PAGE))}
          </option>
        ))}
      </select>
      <span>of {count(total)}</span>
      <button type="button" disabled={first + ROWS_PER_PAGE >= total} onClick={() => onMove(first + ROWS_PER_PAGE)}>
        Next
      </button>
    </div>
  );
}

/** A table of any length, of which one page is in the document. With `nameOf` it can be filtered. */
export function LongTable<Row>({
  nameOf,
  rows,
  empty,
  ...table
}: TableProps<Row> & { nameOf?: (row: Row) => string }): JSX.Element {
  const [filter, setFilter] = useState('');
  const [wanted, setFirst] = useState(0);
  const matching = rows.filter((row) => nameOf?.(row).toLowerCase().includes(filter.trim().toLowerCase()) ?? true);
  const first = wanted < matching.length ? wanted : 0;
  const onInput = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    setFilter(currentTarget.value);
    setFirst(0);
  };
  return (
    <>
      <div class="toolbar">
        {nameOf !== undefined && rows.length > 0 && (
          <input type="search" aria-label="Filter" placeholder="Filter by name" value={filter} onInput={onInput} />
        )}
        <Pager first={first} total={matching.length} onMove={setFirst} />
      </div>
      <Table
        {...table}
        rows={matching.slice(first, first + ROWS_PER_PAGE)}
        empty={rows.length === 0 ? empty : 'Nothing matches the filter.'}
      />
    </>
  );
}
