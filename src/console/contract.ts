/** What the page and the routes agree on. */
import type { Decoded } from '../../ipc/codec/schema.js';
import type { ManageCluster } from '../../ipc/kafka/apis/manage-cluster.js';
import type { NodeSample } from '../../shards/messages/relay.js';
import type { GroupSummary } from '../operations/groups.js';
import type { JsonRecord } from '../operations/record-json.js';
import type { PartitionDescription, TopicSetting } from '../operations/topics.js';

export const ROWS_PER_PAGE = 100;
/** A topic with more is browsed one partition at a time. */
export const MAX_MERGED_PARTITIONS = 100;

type Status = Decoded<typeof ManageCluster.response>;
type HealthCount =
  'nodes' | 'liveNodes' | 'topics' | 'partitions' | 'leaderlessPartitions' | 'underReplicatedPartitions';

export interface ClusterView extends Omit<Status, 'nodes'> {
  readonly health: Readonly<Record<HealthCount, number>>;
  /** A node that does not answer has no sample. */
  readonly nodes: readonly (Status['nodes'][number] & {
    readonly address: string;
    readonly sample: NodeSample | null;
  })[];
}

export interface PartitionView extends PartitionDescription {
  /** The leader's disk has the offsets from here to the end. */
  readonly localStart: number | null;
  /** The bucket has the offsets from the start up to here. Null if it has none. */
  readonly remoteEnd: number | null;
}

export interface TopicView {
  readonly id: string;
  readonly partitionCount: number;
  /** One page of them. */
  readonly partitions: readonly PartitionView[];
  /** Null if the caller may not see them. */
  readonly settings: readonly TopicSetting[] | null;
}

export type GroupsView = readonly (GroupSummary & { readonly lag: number | null })[];

export interface RecordsView {
  readonly records: readonly JsonRecord[];
  readonly cursor: string;
  readonly hasMore: boolean;
  readonly skipped: number;
}
