import { isIP } from 'node:net';
import { attempt, Refusal } from '../../../ipc/cluster/operation.js';
import { type Acl, Acls, aclKey } from '../../../ipc/cluster/security-tables.js';
import { CreateAcls } from '../../../ipc/kafka/apis/create-acls.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { CLUSTER, RESOURCE_TYPES } from '../../security/access.js';
import { ANY, PatternType, WILDCARD } from '../../security/acl-codes.js';
import { handler } from '../handler.js';
import { requireAcls, requireKnownCodes } from './acls.js';
import { commitRows, requireName } from './rows.js';

function findFlaw({ resourceType, resourceName, patternType, principal, host }: Acl): string | null {
  if (patternType === PatternType.match) return 'The pattern type must be literal or prefixed.';
  if (resourceType === RESOURCE_TYPES.cluster && resourceName !== CLUSTER) return `The cluster's name is ${CLUSTER}.`;
  if (!/^[^:]+:./s.test(principal)) return 'A principal has the form User:NAME.';
  // A deny for a host name would be stored, and never match.
  if (host !== WILDCARD && isIP(host) === 0) return `The host must be an IP address or ${WILDCARD}.`;
  return null;
}

export const createAcls = handler(CreateAcls, async ({ creations }, context) => {
  const plans = creations.map(({ resourcePatternType, ...rest }) =>
    attempt(() => {
      requireAcls(context, 'alter');
      const acl = { ...rest, patternType: resourcePatternType };
      requireKnownCodes(acl, ANY + 1);
      for (const part of ['resourceName', 'principal', 'host'] as const)
        requireName(part, acl[part], ErrorCode.invalidRequest);
      const flaw = findFlaw(acl);
      if (flaw !== null) throw new Refusal(ErrorCode.invalidRequest, flaw);
      return [Acls.put(aclKey(acl), acl)];
    }),
  );
  return { results: await commitRows(context, plans) };
});
