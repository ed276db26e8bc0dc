import type { JSX } from 'preact';
import type { GroupDescription, GroupMember, GroupProgress } from '../../operations/groups.js';
import type { GroupsView } from '../contract.js';
import { Chart, type Values } from './chart.js';
import { linkTo, usePolled } from './data.js';
import { compact, count, UNKNOWN, visible } from './format.js';
import { Badge, Figures, LongTable, Pending, Problem } from './parts.js';

const MAX_LINES = 8;
const LAG = { format: compact, floor: 10 };

/** The largest, in order of name so that each keeps its colour. */
function largest(lags: Iterable<readonly [string, number]>): Values {
  return new Map(
    [...lags]
      .sort((a, b) => b[1] - a[1])
      .slice(0, MAX_LINES)
      .sort((a, b) => (a[0] < b[0] ? -1 : 1)),
  );
}

function State({ state }: { state: string }): JSX.Element {
  return <Badge tone={state === 'Empty' ? 'plain' : state === 'Stable' ? 'good' : 'warning'}>{state}</Badge>;
}

export function GroupsPage(): JSX.Element {
  const { data, error, history } = usePolled('groups', {}, (groups: GroupsView) =>
    largest(groups.flatMap(({ name, lag }) => (lag === null ? [] : [[name, lag] as const]))),
  );
  if (data === null) return <Pending error={error} />;
  return (
    <>
      <h1>
        Groups <small>{count(data.length)}</small>
      </h1>
      <Problem message={error} />
      {data.length > 0 && <Chart {...LAG} title="Lag in records, of the groups furthest behind" readings={history} />}
      <LongTable<GroupsView[number]>
        label="Groups"
        rows={data}
        nameOf={({ name }) => name}
        empty="There are no groups yet. One appears when a consumer joins it or commits an offset."
        columns={[
          ['Name', ({ name }) => <a href={linkTo('group', { name })}>{visible(name) || '""'}</a>],
          ['State', State],
          ['Protocol', ({ protocol }) => protocol],
          ['Lag', ({ lag }) => count(lag), 'number'],
        ]}
      />
    </>
  );
}

function lagByTopic({ partitions }: GroupDescription): Values {
  const lags = new Map<string, number>();
  for (const { topic, lag } of partitions) lags.set(topic, (lags.get(topic) ?? 0) + (lag ?? 0));
  return largest(lags);
}

export function GroupPage({ name }: { name: string }): JSX.Element {
  const { data, error, history } = usePolled('group', { name }, lagByTopic);
  if (data === null) return <Pending error={error} />;
  return (
    <>
      <h1>
        <a href={linkTo('groups')}>Groups</a> / {visible(name)}
      </h1>
      <Problem message={error} />
      <Figures
        figures={[
          ['State', data.state],
          ['Protocol', data.protocol],
          ['Members', count(data.members.length)],
          ['Lag', count(data.lag)],
        ]}
      />
      <Chart {...LAG} title="Lag in records, by topic" readings={history} />
      <h2>Members</h2>
      <LongTable<GroupMember>
        label="Members"
        rows={data.members}
        empty="The group has no members."
        columns={[
          ['Member', ({ id }) => visible(id)],
          ['Client', ({ clientId }) => visible(clientId)],
          ['Host', ({ host }) => host.replace(/^\//, '')],
          [
            'Partitions',
            ({ assignment }) => count(assignment.reduce((sum, { partitions }) => sum + partitions.length, 0)),
            'number',
          ],
        ]}
      />
      <h2>Offsets</h2>
      <LongTable<GroupProgress>
        label="Offsets"
        rows={data.partitions}
        empty="The group has committed nothing."
        columns={[
          ['Topic', ({ topic }) => <a href={linkTo('topic', { name: topic })}>{visible(topic)}</a>],
          ['Partition', ({ partition }) => partition, 'number'],
          ['Committed', ({ committed }) => count(committed), 'number'],
          ['End', ({ end }) => count(end), 'number'],
          ['Lag', ({ lag }) => count(lag), 'number'],
          ['Member', ({ member }) => visible(member ?? UNKNOWN)],
        ]}
      />
    </>
  );
}
