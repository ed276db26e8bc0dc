/** Every way in which a view of the cluster can change. The controller's commands are lists of these. */
import { notice } from '../calls/declare.js';
import {
  array,
  bool,
  bytes,
  type Decoded,
  int16,
  int32,
  int64,
  string,
  struct,
  uint16,
  union,
  uuid,
} from '../codec/schema.js';

/** Stands for "no node": an unknown leader, or the whole cluster as the subject of broker settings. */
export const NO_NODE = -1;

/** The incarnation of a group's first members, which start as its voters. Any other starts empty, as a learner. */
export const FOUNDER = 0;

export const MemberType = struct({ node: int32, incarnation: int32 });
export type Member = Readonly<Decoded<typeof MemberType>>;

/** What a node says about itself at each start. */
export const NODE_PROFILE = {
  id: int32,
  /** Made when the data directory is first used, so a wiped disk has a new one. */
  directoryId: uuid,
  /** Where clients reach the node. */
  host: string,
  port: uint16,
  /** Where peers reach its shard 0. */
  rpcHost: string,
  rpcPort: uint16,
  shardCount: int16,
  rack: string.nullable(),
  /** The newest format that its program reads. */
  formatVersion: int16,
};
export const NodeProfileType = struct(NODE_PROFILE);
export type NodeProfile = Readonly<Decoded<typeof NodeProfileType>>;

export const NodeState = {
  active: 0,
  /** Is being given its share of the partitions: it is new, or the operator asked for a rebalance. */
  balancing: 1,
  /** Is being emptied, and leaves the cluster once it holds nothing. */
  draining: 2,
} as const;

const NodeType = struct({
  ...NODE_PROFILE,
  state: int16,
  /** Of its membership of the controller's group. */
  incarnation: int32,
});
export type ClusterNode = Readonly<Decoded<typeof NodeType>>;

export const LeadershipType = struct({
  group: int32,
  term: int32,
  /** NO_NODE once the term's leader has stepped down. */
  leader: int32,
  /** Node ids. */
  inSync: array(int32),
  /** The committed voters. */
  voters: array(MemberType),
  /** The newest `Assignment.revision` that the group's committed membership has fully carried out. */
  revision: int32,
});
export type Leadership = Readonly<Decoded<typeof LeadershipType>>;

const ASSIGNMENT = { replicas: array(MemberType), leaving: array(MemberType), founders: array(int32), revision: int32 };
const ReassignmentType = struct({ original: array(int32), target: array(int32) });
export type Reassignment = Readonly<Decoded<typeof ReassignmentType>>;

const CountersType = struct({ nextGroup: int32, nextIncarnation: int32, nextProducerId: int64 });
export type Counters = Readonly<Decoded<typeof CountersType>>;

export const OverrideList = array(struct({ name: string, value: string }));

/** Each change states a whole new value, so applying one twice does no harm. */
export const ChangeType = union({
  cluster: struct({ id: string, formatVersion: int16 }),
  counters: CountersType,
  node: NodeType,
  nodeRemoved: struct({ id: int32 }),
  controller: struct(ASSIGNMENT),
  topic: struct({ id: uuid, name: string, overrides: OverrideList }),
  topicRemoved: struct({ id: uuid }),
  partition: struct({
    topicId: uuid,
    index: int32,
    group: int32,
    ...ASSIGNMENT,
    reassignment: ReassignmentType.nullable(),
  }),
  brokerOverrides: struct({ node: int32, overrides: OverrideList }),
  /** A row of a table declared with `table()`. A null value deletes it. */
  row: struct({ table: string, key: string, value: bytes.nullable() }),
  // The last two are what this node has heard. They are never stored.
  leadership: LeadershipType,
  liveness: struct({ node: int32, alive: bool }),
});
export type Change = Decoded<typeof ChangeType>;
export type ChangeOf<Kind extends Change['kind']> = Extract<Change, { kind: Kind }>;

/** From shard 0 to the gateway and the other shards, which pass it to `view.apply`. */
export const ViewChanged = notice('view changed', array(ChangeType));
