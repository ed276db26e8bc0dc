import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { TopicSetting, TopicSummary } from '../../operations/topics.js';
import type { PartitionView, TopicView } from '../contract.js';
import { linkTo, usePolled } from './data.js';
import { count, plural, UNKNOWN, visible } from './format.js';
import { Badge, LongTable, Pager, Pending, Problem, Table } from './parts.js';
import { ProduceForm } from './produce.js';
import { RecordBrowser } from './records.js';

const TABS = ['Partitions', 'Records', 'Produce', 'Settings'];

export function TopicsPage(): JSX.Element {
  const { data, error } = usePolled<TopicSummary[]>('topics');
  if (data === null) return <Pending error={error} />;
  return (
    <>
      <h1>
        Topics <small>{count(data.length)}</small>
      </h1>
      <Problem message={error} />
      <LongTable<TopicSummary>
        label="Topics"
        rows={data.toSorted((a, b) => Number(a.internal) - Number(b.internal))}
        nameOf={({ name }) => name}
        empty={
          <>
            There are no topics yet. Make one with <code>millrace topic create NAME</code>.
          </>
        }
        columns={[
          [
            'Name',
            ({ name, internal }) => (
              <>
                <a href={linkTo('topic', { name })}>{name}</a> {internal && <Badge>internal</Badge>}
              </>
            ),
          ],
          ['Partitions', ({ partitions }) => count(partitions), 'number'],
          ['Replicas', ({ replicas }) => replicas, 'number'],
        ]}
      />
    </>
  );
}

function offsets(start: number | null, end: number | null): string {
  return start === null || end === null || end <= start ? UNKNOWN : `${count(start)} – ${count(end - 1)}`;
}

/** The partition from its start to its end, with what the bucket and the leader's disk each hold of it. */
function Extents({ start, end, localStart, remoteEnd }: PartitionView): JSX.Element | null {
  if (start === null || end === null || end <= start) return null;
  const at = (offset: number): number => Math.min(100, Math.max(0, (100 * (offset - start)) / (end - start)));
  return (
    <svg class="extents" viewBox="0 0 100 10" preserveAspectRatio="none" aria-hidden="true">
      <rect class="local" x={at(localStart ?? end)} width={100 - at(localStart ?? end)} height="4.5" />
      <rect class="remote" y="5.5" width={at(remoteEnd ?? start)} height="4.5" />
    </svg>
  );
}

function PartitionTable({ name, partitions }: { name: string; partitions: readonly PartitionView[] }): JSX.Element {
  const replicasOf = ({ replicas, inSync }: PartitionView): JSX.Element[] =>
    replicas.map((node) => (
      <Badge key={node} tone={inSync.includes(node) ? 'plain' : 'warning'}>
        {inSync.includes(node) ? node : `${node} behind`}
      </Badge>
    ));
  return (
    <Table<PartitionView>
      label="Partitions"
      rows={partitions}
      columns={[
        [
          'Partition',
          ({ partition }) => (
            <a href={linkTo('topic', { name, tab: 'Records', partition: String(partition) })}>{partition}</a>
          ),
        ],
        ['Leader', ({ leader }) => leader ?? <Badge tone="bad">none</Badge>],
        ['Replicas', replicasOf],
        ['Start', ({ start }) => count(start), 'number'],
        ['End', ({ end }) => count(end), 'number'],
        ['On disk', ({ localStart, end }) => <span class="local">{offsets(localStart, end)}</span>, 'number'],
        ['In the bucket', ({ start, remoteEnd }) => <span class="remote">{offsets(start, remoteEnd)}</span>, 'number'],
        ['Extents', Extents],
      ]}
    />
  );
}

function SettingTable({ settings }: Pick<TopicView, 'settings'>): JSX.Element {
  return (
    <Table<TopicSetting>
      label="Settings"
      rows={(settings ?? []).toSorted((a, b) => Number(b.overridden) - Number(a.overridden))}
      empty="This user may not see the topic's settings."
      columns={[
        ['Name', ({ name }) => name],
        ['Value', ({ value }) => <code>{visible(value ?? UNKNOWN)}</code>],
        ['Source', ({ overridden }) => (overridden ? <Badge tone="good">topic</Badge> : 'default')],
      ]}
    />
  );
}

export function TopicPage({ name, query }: { name: string; query: URLSearchParams }): JSX.Element {
  const [first, setFirst] = useState(0);
  const { data, error } = usePolled<TopicView>('topic', { name, first: String(first) });
  if (data === null) return <Pending error={error} />;
  const tab = TABS.find((each) => each === query.get('tab')) ?? 'Partitions';
  const { partitionCount } = data;
  return (
    <>
      <h1>
        <a href={linkTo('topics')}>Topics</a> / {name} <small>{plural(partitionCount, 'partition')}</small>
      </h1>
      <Problem message={error} />
      <nav class="tabs" aria-label="Topic">
        {TABS.map((each) => (
          <a key={each} href={linkTo('topic', { name, tab: each })} aria-current={each === tab && 'page'}>
            {each}
          </a>
        ))}
      </nav>
      {tab === 'Partitions' && (
        <>
          <div class="toolbar">
            <Pager first={first} total={partitionCount} onMove={setFirst} />
          </div>
          <PartitionTable name={name} partitions={data.partitions} />
        </>
      )}
      {tab === 'Records' && (
        <RecordBrowser key={String(query)} name={name} partitionCount={partitionCount} query={query} />
      )}
      {tab === 'Produce' && <ProduceForm name={name} partitionCount={partitionCount} />}
      {tab === 'Settings' && <SettingTable settings={data.settings} />}
    </>
  );
}
