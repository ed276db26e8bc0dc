import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ask, linkTo } from './data.js';
import { Problem } from './parts.js';

interface Place {
  readonly partition: number;
  readonly offset: number;
}

function recordOf(fields: FormData): object {
  const text = (name: string): string => String(fields.get(name) ?? '');
  const lines = text('headers')
    .split('\n')
    .filter((line) => line.trim() !== '');
  const headers = lines.map((line) => {
    const [key, ...value] = line.split('=');
    return { key, value: value.length === 0 ? null : value.join('=') };
  });
  const partition = text('partition') === '' ? null : Number(text('partition'));
  return { key: text('key') || null, value: fields.has('tombstone') ? null : text('value'), headers, partition };
}

export function ProduceForm({ name, partitionCount }: { name: string; partitionCount: number }): JSX.Element {
  const [outcome, setOutcome] = useState<Place | Error | 'sending' | null>(null);
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const body = JSON.stringify(recordOf(new FormData(event.currentTarget)));
    setOutcome('sending');
    ask<Place>('records', { name }, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body }).then(
      setOutcome,
      setOutcome,
    );
  };
  const place = outcome instanceof Error || outcome === 'sending' ? null : outcome;
  return (
    <form class="card fields" onSubmit={submit}>
      <label>
        Key <input name="key" placeholder="none" />
      </label>
      <label>
        Value <textarea name="value" rows={8} />
      </label>
      <label class="check">
        <input name="tombstone" type="checkbox" /> Send null instead, which deletes the key from a compacted topic
      </label>
      <label>
        Headers <textarea name="headers" rows={2} placeholder="name=value, one to a line" />
      </label>
      <label>
        Partition <input name="partition" type="number" min={0} max={partitionCount - 1} placeholder="by key" />
      </label>
      <div class="toolbar">
        <button type="submit" class="primary" disabled={outcome === 'sending'}>
          Produce
        </button>
        {place !== null && (
          <output>
            Stored in{' '}
            <a
              href={linkTo('topic', {
                name,
                tab: 'Records',
                partition: String(place.partition),
                from: String(place.offset),
              })}
            >
              partition {place.partition} at offset {place.offset}
            </a>
            .
          </output>
        )}
      </div>
      <Problem message={outcome instanceof Error ? outcome.message : null} />
    </form>
  );
}
