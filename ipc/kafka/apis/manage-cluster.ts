import { bool, int8, int16, int32, string, struct } from '../../codec/schema.js';
import { api } from '../api.js';
import { errorCode, errorMessage, list, maybeInt16, maybeInt32, text } from '../fields.js';

export const ClusterAction = { status: 0, rebalance: 1, cancelDecommission: 2 } as const;

const nodes = list({
  id: int32,
  host: string,
  port: int32,
  rack: string.nullable(),
  shardCount: int16,
  /** The newest that its program reads. */
  formatVersion: int16,
  /** `active`, `balancing` or `draining`. */
  state: string,
  alive: bool,
  /** Whether it votes in the controller's group. */
  voter: bool,
  /** Those that it is being given or relieved of included. */
  replicas: int32,
  leaders: int32,
});

/** Millrace's own, for what Kafka's protocol cannot say. Every action is answered with the cluster's status. */
export const ManageCluster = api({
  name: 'ManageCluster',
  key: 18_000,
  versions: [0, 0],
  flexibleSince: 0,
  request: struct({ action: int8.or(ClusterAction.status), node: maybeInt32 }),
  response: struct({
    errorCode,
    errorMessage,
    clusterId: text,
    /** -1 during an election. */
    controllerId: maybeInt32,
    formatVersion: maybeInt16,
    nodes,
    movingPartitions: int32.or(0),
  }),
});
