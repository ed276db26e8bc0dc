import { call } from '../../ipc/calls/declare.js';
import { OverrideList } from '../../ipc/cluster/changes.js';
import { nothing, operation } from '../../ipc/cluster/operation.js';
import { array, bytes, int16, int32, int64, string, struct, uuid } from '../../ipc/codec/schema.js';

/** To shard 0. It answers once clients may be served: or with why the node must not start. */
export const AwaitBucket = call('await bucket', nothing, struct({ problem: string.nullable() }));

export const SAVED_TOPIC = {
  id: uuid,
  name: string,
  partitions: int32,
  replicationFactor: int16,
  settings: OverrideList,
};

/** Creates a topic under its old id, together with the table rows that say where its partitions begin. */
export const RestoreTopic = operation(
  'restore topic',
  struct({
    ...SAVED_TOPIC,
    nextProducerId: int64,
    rows: array(struct({ table: string, key: string, value: bytes.nullable() })),
  }),
  nothing,
  { repeatable: true },
);
