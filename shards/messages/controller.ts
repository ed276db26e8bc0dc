/** What can be asked of the controller. `shards/controller/operations/` carries each one out. */
import { call } from '../../ipc/calls/declare.js';
import { nothing, operation } from '../../ipc/cluster/operation.js';
import { array, bool, int8, int16, int32, int64, string, struct, uuid } from '../../ipc/codec/schema.js';

/** For a partition count or a replication factor. */
export const USE_DEFAULT = -1;

/** The sender chooses the id, by which a repeat recognises its own topic. */
export const CreateTopic = operation(
  'create topic',
  struct({
    id: uuid,
    name: string,
    partitions: int32.or(USE_DEFAULT),
    replicationFactor: int16.or(USE_DEFAULT),
    /** Node ids by partition, in place of the two counts. */
    assignments: array(array(int32)).or([]),
    settings: array(struct({ name: string, value: string.nullable() })).or([]),
  }),
  struct({ partitions: int32, replicationFactor: int16 }),
  { repeatable: true },
);

export const DeleteTopic = operation('delete topic', struct({ id: uuid }), nothing);

/** `count` is the new total, and `assignments` has node ids for each added partition. */
export const AddPartitions = operation(
  'add partitions',
  struct({ name: string, count: int32, assignments: array(array(int32)).nullable() }),
  nothing,
);

/** Kafka's codes. */
export const SettingsOwner = { topic: 2, broker: 4 } as const;
export const SettingEdit = { set: 0, delete: 1, append: 2, subtract: 3 } as const;

/** A broker's `name` is its id, or empty for every node. With `replace`, settings that are not named are removed. */
export const AlterSettings = operation(
  'alter settings',
  struct({
    owner: int8,
    name: string,
    replace: bool,
    edits: array(struct({ name: string, edit: int8, value: string.nullable() })),
  }),
  nothing,
  { repeatable: true },
);

/** A null `target` cancels the reassignment in progress. */
export const Reassign = operation(
  'reassign',
  struct({ name: string, index: int32, target: array(int32).nullable(), keepReplicationFactor: bool.or(false) }),
  nothing,
);

/** Empties a node and then removes it. With `cancel`, a node that is still being emptied stays. */
export const Decommission = operation('decommission', struct({ node: int32, cancel: bool.or(false) }), nothing, {
  repeatable: true,
});

/** Starts to even out replicas and preferred leaders over all nodes. */
export const Rebalance = operation('rebalance', nothing, nothing, { repeatable: true });

/** The value is the first id of a block. */
export const ReserveProducerIds = operation('reserve producer ids', nothing, int64, { repeatable: true });

/** Changes nothing. Once it is answered, the local view shows every change that was answered before it was sent. */
export const CatchUp = operation('catch up', nothing, nothing, { repeatable: true });

/** From the gateway to the shard of `group`, and from there to its leader. The reply is a Kafka error code. */
export const TransferLeadership = call('transfer leadership', struct({ group: int32, node: int32 }), int16);
