import { randomBytes } from 'node:crypto';
import type { Client } from '../../ipc/client/client.js';
import type { Request } from '../../ipc/client/connection.js';
import { check, KafkaError } from '../../ipc/client/errors.js';
import { SCRAM, type ScramMechanism, saltPassword } from '../../ipc/client/sasl.js';
import { AlterUserScramCredentials } from '../../ipc/kafka/apis/alter-user-scram-credentials.js';
import { CreateAcls } from '../../ipc/kafka/apis/create-acls.js';
import { DeleteAcls } from '../../ipc/kafka/apis/delete-acls.js';
import { DescribeAcls } from '../../ipc/kafka/apis/describe-acls.js';
import { DescribeUserScramCredentials } from '../../ipc/kafka/apis/describe-user-scram-credentials.js';
import { ErrorCode } from '../../ipc/kafka/error-codes.js';
import { OPERATIONS, RESOURCE_TYPES } from '../security/access.js';
import { ALL_OPERATIONS, ANY, PatternType, Permission } from '../security/acl-codes.js';
import { byName } from './topics.js';

const ITERATIONS = 8192;
const SALT_BYTES = 24;

export const MECHANISMS = Object.keys(SCRAM) as ScramMechanism[];
export const ACL_OPERATIONS = { all: ALL_OPERATIONS, ...OPERATIONS } as const;

export interface User {
  readonly name: string;
  readonly mechanisms: readonly ScramMechanism[];
}

export async function listUsers(client: Client): Promise<User[]> {
  const { results } = check(await client.call(DescribeUserScramCredentials, {}));
  const users = results.map(({ user, credentialInfos }) => {
    const codes = credentialInfos.map(({ mechanism }) => mechanism);
    return { name: user, mechanisms: MECHANISMS.filter((mechanism) => codes.includes(SCRAM[mechanism].code)) };
  });
  return users.sort(byName);
}

/** Creates the user if need be. Only a salted hash is sent. Kafka takes one change to a user in a request. */
export async function setPassword(
  client: Client,
  name: string,
  password: string,
  mechanisms: readonly ScramMechanism[] = MECHANISMS,
): Promise<void> {
  for (const mechanism of mechanisms) {
    const salt = randomBytes(SALT_BYTES);
    const saltedPassword = await saltPassword(mechanism, password, salt, ITERATIONS);
    const upsertion = { name, mechanism: SCRAM[mechanism].code, iterations: ITERATIONS, salt, saltedPassword };
    check(await client.call(AlterUserScramCredentials, { upsertions: [upsertion] }));
  }
}

export async function deleteUser(client: Client, name: string): Promise<void> {
  const user = (await listUsers(client)).find((candidate) => candidate.name === name);
  if (user === undefined) throw new KafkaError(ErrorCode.resourceNotFound, `user "${name}"`);
  for (const mechanism of user.mechanisms) {
    check(await client.call(AlterUserScramCredentials, { deletions: [{ name, mechanism: SCRAM[mechanism].code }] }));
  }
}

export interface Acl {
  readonly principal: string;
  readonly permission: keyof typeof Permission;
  readonly operation: keyof typeof ACL_OPERATIONS;
  readonly resourceType: keyof typeof RESOURCE_TYPES;
  readonly resourceName: string;
  readonly pattern: keyof typeof PatternType;
  readonly host: string;
}

/** What is left out matches anything. */
export type AclFilter = Partial<Acl>;

function nameOf<Name extends string>(codes: Readonly<Record<Name, number>>, code: number): Name {
  // Another kind of broker may hold codes that have no name here. Their numbers still tell them apart.
  return (Object.keys(codes).find((name) => codes[name as Name] === code) ?? String(code)) as Name;
}

interface WireAcl {
  resourceType: number;
  resourceName: string;
  patternType: number;
  principal: string;
  host: string;
  operation: number;
  permissionType: number;
}

function decode(acl: WireAcl): Acl {
  return {
    principal: acl.principal,
    permission: nameOf(Permission, acl.permissionType),
    operation: nameOf(ACL_OPERATIONS, acl.operation),
    resourceType: nameOf(RESOURCE_TYPES, acl.resourceType),
    resourceName: acl.resourceName,
    pattern: nameOf(PatternType, acl.patternType),
    host: acl.host,
  };
}

function encodeFilter(filter: AclFilter): Request<typeof DescribeAcls> {
  return {
    resourceTypeFilter: filter.resourceType ? RESOURCE_TYPES[filter.resourceType] : ANY,
    resourceNameFilter: filter.resourceName,
    patternTypeFilter: filter.pattern ? PatternType[filter.pattern] : ANY,
    principalFilter: filter.principal,
    hostFilter: filter.host,
    operation: filter.operation ? ACL_OPERATIONS[filter.operation] : ANY,
    permissionType: filter.permission ? Permission[filter.permission] : ANY,
  };
}

export async function createAcls(client: Client, acls: readonly Acl[]): Promise<void> {
  const creations = acls.map((acl) => ({
    ...acl,
    resourceType: RESOURCE_TYPES[acl.resourceType],
    resourcePatternType: PatternType[acl.pattern],
    operation: ACL_OPERATIONS[acl.operation],
    permissionType: Permission[acl.permission],
  }));
  check(await client.call(CreateAcls, { creations }));
}

export async function listAcls(client: Client, filters: readonly AclFilter[]): Promise<Acl[]> {
  const responses = check(await Promise.all(filters.map((filter) => client.call(DescribeAcls, encodeFilter(filter)))));
  return responses
    .flatMap(({ resources }) => resources)
    .flatMap((resource) => resource.acls.map((entry) => decode({ ...resource, ...entry })));
}

/** Returns what was deleted. */
export async function deleteAcls(client: Client, filters: readonly AclFilter[]): Promise<Acl[]> {
  const { filterResults } = check(await client.call(DeleteAcls, { filters: filters.map(encodeFilter) }));
  return filterResults.flatMap(({ matchingAcls }) => matchingAcls.map(decode));
}
