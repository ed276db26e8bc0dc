/** Kafka's ACL operations that a request can need, by their code on the wire. */
export const OPERATIONS = {
  read: 3,
  write: 4,
  create: 5,
  delete: 6,
  alter: 7,
  describe: 8,
  clusterAction: 9,
  describeConfigs: 10,
  alterConfigs: 11,
  idempotentWrite: 12,
} as const;

/** Kafka's resource types, by their code on the wire. */
export const RESOURCE_TYPES = { topic: 2, group: 3, cluster: 4, transactionalId: 5 } as const;

export type Operation = keyof typeof OPERATIONS;
export type ResourceType = keyof typeof RESOURCE_TYPES;

/** The name of the one resource of type `cluster`. */
export const CLUSTER = 'kafka-cluster';

export const ANONYMOUS = 'User:ANONYMOUS';

/** What one authenticated client may do. */
export interface Access {
  /** Such as `User:alice`. */
  readonly principal: string;
  allows(operation: Operation, resourceType: ResourceType, name: string): boolean;
  /** Whether the operation is allowed on at least one resource of the type, existing or not. */
  allowsAny(operation: Operation, resourceType: ResourceType): boolean;
}

export function unrestricted(principal: string): Access {
  return { principal, allows: () => true, allowsAny: () => true };
}

const APPLICABLE: Record<ResourceType, readonly Operation[]> = {
  topic: ['read', 'write', 'create', 'delete', 'alter', 'describe', 'describeConfigs', 'alterConfigs'],
  group: ['read', 'delete', 'describe', 'describeConfigs', 'alterConfigs'],
  cluster: ['create', 'alter', 'describe', 'clusterAction', 'describeConfigs', 'alterConfigs', 'idempotentWrite'],
  transactionalId: ['write', 'describe'],
};

/** The bit field that responses call `authorizedOperations`. */
export function authorizedOperations(access: Access, resourceType: ResourceType, name: string): number {
  return APPLICABLE[resourceType]
    .filter((operation) => access.allows(operation, resourceType, name))
    .reduce((bits, operation) => bits | (1 << OPERATIONS[operation]), 0);
}
