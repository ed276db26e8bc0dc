/** Users, ACLs and quotas. Each row stands alone, so that no change has to read what it replaces. */
import { bytes, type Decoded, float64, int8, int32, string, struct } from '../codec/schema.js';
import { table } from './table.js';

const CredentialType = struct({
  user: string,
  /** Kafka's code. */
  mechanism: int8,
  iterations: int32,
  salt: bytes,
  storedKey: bytes,
  serverKey: bytes,
});
export type Credential = Decoded<typeof CredentialType>;
export const Credentials = table('credentials', CredentialType);

export function credentialKey(user: string, mechanism: number): string {
  return `${mechanism} ${user}`;
}

/** The numbers are Kafka's codes. */
const AclType = struct({
  resourceType: int8,
  resourceName: string,
  patternType: int8,
  principal: string,
  host: string,
  operation: int8,
  permissionType: int8,
});
export type Acl = Decoded<typeof AclType>;
export const Acls = table('acls', AclType);

export function aclKey(acl: Acl): string {
  const { resourceType, resourceName, patternType, principal, host, operation, permissionType } = acl;
  return JSON.stringify([resourceType, resourceName, patternType, principal, host, operation, permissionType]);
}

/** Null if the quota does not depend on it. A null name is the default for all that have no quota of their own. */
const QuotaSubject = struct({ name: string.nullable() }).nullable();
const QuotaType = struct({ user: QuotaSubject, client: QuotaSubject, kind: string, bytesPerSecond: float64 });
export type Quota = Decoded<typeof QuotaType>;
export const Quotas = table('quotas', QuotaType);

export function quotaKey({ user, client, kind }: Omit<Quota, 'bytesPerSecond'>): string {
  return JSON.stringify([user && [user.name], client && [client.name], kind]);
}

/** The most rows, by table. Every thread of every node holds them all. */
export const ROW_LIMITS: Readonly<Record<string, number>> = {
  [Credentials.name]: 20_000,
  [Acls.name]: 100_000,
  [Quotas.name]: 20_000,
};

/** The longest user name, principal, host, client id or resource name in a row. */
export const MAX_NAME_LENGTH = 1024;
