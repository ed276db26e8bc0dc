import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { JsonBytes, JsonRecord } from '../../operations/record-json.js';
import type { RecordsView } from '../contract.js';
import { MAX_MERGED_PARTITIONS, ROWS_PER_PAGE } from '../contract.js';
import { ask, linkTo, repeat } from './data.js';
import { contentOf, count, indentJson, plural, time, visible } from './format.js';
import { Badge, Pending, Problem } from './parts.js';

const TAIL_INTERVAL_MS = 400;
const PREVIEW_LENGTH = 200;
/** A browser takes seconds to lay out a megabyte on one line. */
const DETAIL_LENGTH = 100_000;

function Content({ content, isWhole = false }: { content: JsonBytes; isWhole?: boolean }): JSX.Element {
  const { text, note } = contentOf(content);
  const limit = isWhole ? DETAIL_LENGTH : PREVIEW_LENGTH;
  const json = isWhole && note === null && text.length <= limit ? indentJson(text) : null;
  return (
    <>
      {note !== null && <Badge>{note}</Badge>}
      <code>{visible(json ?? text.slice(0, limit))}</code>
      {isWhole && text.length > limit && <Badge tone="warning">{count(text.length - limit)} more characters</Badge>}
    </>
  );
}

function RecordRow({ record }: { record: JsonRecord }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const { partition, offset, timestamp, key, value, headers } = record;
  const fields = [
    { key: 'Key', value: key },
    { key: 'Value', value },
    ...headers.slice(0, ROWS_PER_PAGE).map((header) => ({ ...header, key: `Header ${header.key}` })),
  ];
  return (
    <>
      <tr>
        <td>
          <button
            type="button"
            class="disclose"
            aria-label="Details"
            aria-expanded={isOpen}
            onClick={() => setOpen(!isOpen)}
          />
        </td>
        <td class="number">{partition}</td>
        <td class="number">{offset}</td>
        <td>{time(timestamp)}</td>
        <td>
          <Content content={key} />
        </td>
        <td>
          <Content content={value} />
        </td>
      </tr>
      {isOpen && (
        <tr class="details">
          <td colSpan={6}>
            <dl>
              {fields.map((field, index) => (
                <div key={index}>
                  <dt>{visible(field.key.slice(0, PREVIEW_LENGTH))}</dt>
                  <dd>
                    <Content content={field.value} isWhole />
                  </dd>
                </div>
              ))}
            </dl>
            {headers.length > ROWS_PER_PAGE && (
              <Badge tone="warning">Only the first {ROWS_PER_PAGE} headers are shown</Badge>
            )}
          </td>
        </tr>
      )}
    </>
  );
}

function RecordTable({ records, empty }: { records: readonly JsonRecord[]; empty: string }): JSX.Element {
  if (records.length === 0) return <p class="card empty">{empty}</p>;
  return (
    <div class="card scrolls">
      <table class="records" aria-label="Records">
        <thead>
          <tr>
            <td />
            <th class="number">Partition</th>
            <th class="number">Offset</th>
            <th>Time</th>
            <th>Key</th>
            <th>Value</th>
          </tr>
        </thead>
        <tbody>
          {records.map((record) => (
            <RecordRow key={`${record.partition} ${record.offset}`} record={record} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function RecordBrowser({
  name,
  partitionCount,
  query,
}: {
  name: string;
  partitionCount: number;
  query: URLSearchParams;
}): JSX.Element {
  const canMerge = partitionCount <= MAX_MERGED_PARTITIONS;
  const partition = query.get('partition') || (canMerge ? '' : '0');
  const from = query.get('from') ?? '';
  const [page, setPage] = useState<RecordsView | null>(null);
  const [error, setError] = useState<string | null>(null);
  const [isTailing, setTailing] = useState(false);
  const reading = useRef<AbortController | null>(null);

  const show = (cursor = ''): void => {
    reading.current?.abort();
    reading.current = new AbortController();
    const { signal } = reading.current;
    setError(null);
    ask<RecordsView>('records', { name, partition, from, cursor }, { signal }).then(
      setPage,
      (failure: Error) => signal.aborted || setError(failure.message),
    );
  };
  useEffect(show, []);

  useEffect(() => {
    if (!isTailing) return;
    reading.current?.abort();
    let shown: RecordsView | null = null;
    const step = async (signal: AbortSignal): Promise<void> => {
      const next = await ask<RecordsView>(
        'records',
        { name, partition, cursor: shown?.cursor ?? '', newest: '' },
        { signal },
      );
      const records = [...next.records.toReversed(), ...(shown?.records ?? [])].slice(0, ROWS_PER_PAGE);
      shown = { ...next, records, skipped: next.skipped + (shown?.skipped ?? 0) };
      setPage(shown);
      setError(null);
    };
    return repeat(step, setError, TAIL_INTERVAL_MS);
  }, [isTailing]);

  const seek = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    const link = linkTo('topic', {
      name,
      tab: 'Records',
      partition: String(fields.get('partition')),
      from: String(fields.get('from')),
    });
    setTailing(false);
    if (link === location.hash) show();
    else location.hash = link;
  };

  return (
    <>
      <form class="toolbar" onSubmit={seek}>
        <label>
          Partition{' '}
          <input
            name="partition"
            type="number"
            min={0}
            max={partitionCount - 1}
            placeholder={canMerge ? 'all' : '0'}
            defaultValue={partition}
          />
        </label>
        <label>
          From{' '}
          <input name="from" class="wide" placeholder="earliest, 1200, -20 or 2030-01-31T12:00Z" defaultValue={from} />
        </label>
        <button type="submit" class="primary">
          Show
        </button>
        <button type="button" aria-pressed={isTailing} onClick={() => setTailing(!isTailing)}>
          Live tail
        </button>
        <div class="pager">
          {isTailing && (
            <span>
              Newest first
              {page !== null && page.skipped > 0 && `; ${plural(page.skipped, 'record')} skipped to keep up`}
            </span>
          )}
          {!isTailing && (
            <button type="button" disabled={!page?.hasMore} onClick={() => show(page?.cursor)}>
              Next
            </button>
          )}
        </div>
      </form>
      {page === null ? <Pending error={error} /> : <Problem message={error} />}
      {page !== null && (
        <RecordTable records={page.records} empty={isTailing ? 'Waiting for records…' : 'There are no records here.'} />
      )}
    </>
  );
}
