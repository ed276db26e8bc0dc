/** What the three ACL handlers share. */
import { Refusal } from '../../../ipc/cluster/operation.js';
import { type Acl, Acls } from '../../../ipc/cluster/security-tables.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import type { DescribeAcls } from '../../../ipc/kafka/apis/describe-acls.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Operation } from '../../security/access.js';
import {
  ANY,
  LAST_OPERATION,
  LAST_RESOURCE_TYPE,
  PatternType,
  Permission,
  WILDCARD,
} from '../../security/acl-codes.js';
import type { Context } from '../handler.js';
import { requireCluster } from './rows.js';

export type AclFilter = RequestOf<typeof DescribeAcls>;

export function requireAcls(context: Context, operation: Operation): void {
  requireCluster(context, operation);
  if (!context.security.isEnforced) {
    throw new Refusal(
      ErrorCode.securityDisabled,
      'ACLs apply only once clients log in: start with --auth scram or --tls-ca.',
    );
  }
}

/** Each code must lie between `lowest` and the last that Kafka defines. */
export function requireKnownCodes(codes: Omit<Acl, 'resourceName' | 'principal' | 'host'>, lowest: number): void {
  const highest = {
    resourceType: LAST_RESOURCE_TYPE,
    patternType: PatternType.prefixed,
    operation: LAST_OPERATION,
    permissionType: Permission.allow,
  };
  for (const part of Object.keys(highest) as (keyof typeof highest)[]) {
    if (codes[part] < lowest || codes[part] > highest[part]) {
      throw new Refusal(ErrorCode.invalidRequest, `${codes[part]} is not a valid ${part} here.`);
    }
  }
}

function matchesResource(
  { patternTypeFilter, resourceNameFilter: name }: AclFilter,
  { patternType, resourceName }: Acl,
): boolean {
  if (patternTypeFilter !== PatternType.match) {
    return (patternTypeFilter === ANY || patternTypeFilter === patternType) && (name ?? resourceName) === resourceName;
  }
  if (name === null) return true;
  return patternType === PatternType.prefixed
    ? name.startsWith(resourceName)
    : resourceName === name || resourceName === WILDCARD;
}

export function findAcls({ view }: Context, filter: AclFilter): Acl[] {
  const { resourceTypeFilter: resourceType, patternTypeFilter: patternType, operation, permissionType } = filter;
  requireKnownCodes({ resourceType, patternType, operation, permissionType }, ANY);
  const found: Acl[] = [];
  for (const [, acl] of view.rows(Acls)) {
    const matches =
      (resourceType === ANY || resourceType === acl.resourceType) &&
      (operation === ANY || operation === acl.operation) &&
      (permissionType === ANY || permissionType === acl.permissionType) &&
      (filter.principalFilter ?? acl.principal) === acl.principal &&
      (filter.hostFilter ?? acl.host) === acl.host &&
      matchesResource(filter, acl);
    if (matches) found.push(acl);
  }
  return found;
}
