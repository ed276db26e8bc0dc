import type { JSX } from 'preact';
import type { ClusterView } from '../contract.js';
import { Chart, type Values } from './chart.js';
import { linkTo, type Polled, type Reading } from './data.js';
import { bytes, compact, count, duration, percent, UNKNOWN } from './format.js';
import { Badge, Figures, Pending, Problem, Table, type Tone } from './parts.js';
import { type Activity, activityBetween, type NodeActivity } from './rates.js';

export type Cluster = Polled<ClusterView, ClusterView['nodes']>;
type Node = ClusterView['nodes'][number];

const perSecond = (value: number): string => `${bytes(value)}/s`;
const RECORDS = { title: 'Records written a second', format: compact, floor: 10 };
const WRITTEN = { title: 'Written', format: perSecond, floor: 1024, binary: true };
const FLUSHES = { title: 'Flush latency, p99', format: duration, floor: 1 };
const LOOPS = { format: percent, floor: 1 };

export function healthOf({ data, error }: Cluster): [text: string, tone: Tone] {
  if (data === null || error !== null) return ['Unknown', 'plain'];
  const { nodes, liveNodes, leaderlessPartitions, underReplicatedPartitions } = data.health;
  if (leaderlessPartitions > 0) return ['Partitions offline', 'bad'];
  if (data.controllerId < 0) return ['No controller', 'bad'];
  return liveNodes < nodes || underReplicatedPartitions > 0 ? ['Degraded', 'warning'] : ['Healthy', 'good'];
}

/** By node id. */
function activityOf({ history }: Cluster): Reading<[number, NodeActivity | null][]>[] {
  return history.slice(1).map(({ atMs, value: nodes }, index) => ({
    atMs,
    value: nodes.map(({ id, sample }) => [
      id,
      activityBetween(history[index]?.value.find((node) => node.id === id)?.sample, sample),
    ]),
  }));
}

function NodeTable({ nodes, controllerId }: { nodes: readonly Node[]; controllerId: number }): JSX.Element {
  const stateOf = ({ id, alive, state }: Node): JSX.Element => (
    <>
      <Badge tone={alive ? 'good' : 'bad'}>{alive ? 'up' : 'down'}</Badge>{' '}
      {state !== 'active' && <Badge tone="warning">{state}</Badge>} {id === controllerId && <Badge>controller</Badge>}
    </>
  );
  return (
    <Table<Node>
      label="Nodes"
      rows={nodes}
      columns={[
        ['Node', ({ id }) => <a href={linkTo('node', { name: String(id) })}>node {id}</a>],
        ['State', stateOf],
        ['Address', ({ address }) => address],
        ['Rack', ({ rack }) => rack ?? UNKNOWN],
        ['Shards', ({ shardCount }) => shardCount, 'number'],
        ['Leaders', ({ leaders }) => count(leaders), 'number'],
        ['Replicas', ({ replicas }) => count(replicas), 'number'],
        ['Connections', ({ sample }) => count(sample?.connections), 'number'],
        ['Memory', ({ sample }) => bytes(sample?.residentBytes), 'number'],
        ['Stored', ({ sample }) => bytes(sample?.shards.reduce((sum, { logBytes }) => sum + logBytes, 0)), 'number'],
        ['Disk free', ({ sample }) => bytes(sample?.freeDiskBytes), 'number'],
      ]}
    />
  );
}

export function ClusterPage({ cluster }: { cluster: Cluster }): JSX.Element {
  const { data, error } = cluster;
  if (data === null) return <Pending error={error} />;
  const { health } = data;
  const activity = activityOf(cluster);
  const byNode = (of: (node: NodeActivity) => number | null): Reading<Values>[] =>
    activity.map(({ atMs, value }) => ({
      atMs,
      value: new Map(value.map(([id, node]) => [`node ${id}`, node && of(node)])),
    }));
  return (
    <>
      <h1>
        Cluster <small>{data.clusterId}</small>
      </h1>
      <Problem message={error} />
      <Figures
        figures={[
          ['Nodes up', `${health.liveNodes} of ${health.nodes}`, health.liveNodes < health.nodes ? 'bad' : 'plain'],
          ['Topics', count(health.topics)],
          ['Partitions', count(health.partitions)],
          ['Without a leader', count(health.leaderlessPartitions), health.leaderlessPartitions > 0 ? 'bad' : 'plain'],
          [
            'Under-replicated',
            count(health.underReplicatedPartitions),
            health.underReplicatedPartitions > 0 ? 'warning' : 'plain',
          ],
          ['Moving', count(data.movingPartitions)],
        ]}
      />
      <div class="charts">
        <Chart {...RECORDS} readings={byNode(({ records }) => records)} />
        <Chart {...WRITTEN} readings={byNode(({ bytes }) => bytes)} />
        <Chart {...WRITTEN} title="Fetched" readings={byNode(({ fetchedBytes }) => fetchedBytes)} />
        <Chart {...FLUSHES} title="Produce latency, p99" readings={byNode(({ produceP99Ms }) => produceP99Ms)} />
        <Chart {...FLUSHES} readings={byNode(({ flushP99Ms }) => flushP99Ms)} />
        <Chart
          {...LOOPS}
          title="Busiest thread"
          readings={byNode((node) => Math.max(...[node, ...node.shards].map(({ loopUse }) => loopUse)))}
        />
      </div>
      <NodeTable {...data} />
    </>
  );
}

export function NodePage({ cluster, id }: { cluster: Cluster; id: number }): JSX.Element {
  const { data, error } = cluster;
  if (data === null) return <Pending error={error} />;
  const node = data.nodes.find((each) => each.id === id);
  if (node === undefined) return <Problem message="The cluster has no such node." />;
  const activity = activityOf(cluster);
  const byShard = (of: (shard: Activity) => number | null, withGateway = false): Reading<Values>[] =>
    activity.map(({ atMs, value }) => {
      const own = new Map(value).get(id);
      const lines = new Map(own?.shards.map((shard, index) => [`shard ${index}`, of(shard)]));
      return { atMs, value: own && withGateway ? lines.set('gateway', of(own)) : lines };
    });
  return (
    <>
      <h1>
        <a href={linkTo('')}>Cluster</a> / node {id}
      </h1>
      <Problem message={error} />
      <NodeTable nodes={[node]} controllerId={data.controllerId} />
      <div class="charts pairs">
        <Chart {...RECORDS} readings={byShard(({ records }) => records)} />
        <Chart {...WRITTEN} readings={byShard(({ bytes }) => bytes)} />
        <Chart {...FLUSHES} readings={byShard(({ flushP99Ms }) => flushP99Ms)} />
        <Chart {...LOOPS} title="Thread use" readings={byShard(({ loopUse }) => loopUse, true)} />
      </div>
    </>
  );
}
