/** Fields that recur in Kafka's messages. Each has a default, so that it can be left out. */
import {
  array,
  bool,
  type Fields,
  int8,
  int16,
  int32,
  int64,
  type StructIn,
  type StructOut,
  string,
  struct,
  type Type,
} from '../codec/schema.js';

/** What `authorizedOperations` holds when the client did not ask for it. */
export const OPERATIONS_OMITTED = -(2 ** 31);

export const errorCode = int16.or(0);
export const errorMessage = string.nullable();
export const throttleTimeMs = int32.or(0);
export const timeoutMs = int32.or(60_000);
export const authorizedOperations = int32.or(OPERATIONS_OMITTED);
export const flag = bool.or(false);
export const text = string.or('');
export const int32s = array(int32).or([]);
export const strings = array(string).or([]);

/** Kafka writes -1 for an id, epoch, offset or time that is absent or unknown. */
export const maybeInt16 = int16.or(-1);
export const maybeInt32 = int32.or(-1);
export const maybeInt64 = int64.or(-1);

/** An array of structs, empty unless given. */
export function list<F extends Fields>(fields: F): Type<StructOut<F>[], readonly StructIn<F>[] | undefined> {
  return array(struct(fields)).or([]);
}

export const currentLeader = struct({ leaderId: maybeInt32, leaderEpoch: maybeInt32 });
export const nodeEndpoints = list({ nodeId: int32, host: string, port: int32, rack: string.nullable() });

export const producerIdentity = { transactionalId: string, producerId: int64, producerEpoch: int16 };
export const configResource = { resourceType: int8, resourceName: string };
export const configOutcomes = list({ errorCode, errorMessage, ...configResource });
export const quotaEntity = list({ entityType: string, entityName: string.nullable() });
export const topicErrors = list({ name: string, partitions: list({ partitionIndex: int32, errorCode }) });

const LITERAL_PATTERN = 3;
export const patternType = int8.or(LITERAL_PATTERN).since(1);
export const aclEntry = { principal: string, host: string, operation: int8, permissionType: int8 };
export const aclFilter = {
  resourceTypeFilter: int8,
  resourceNameFilter: string.nullable(),
  patternTypeFilter: patternType,
  principalFilter: string.nullable(),
  hostFilter: string.nullable(),
  operation: int8,
  permissionType: int8,
};
