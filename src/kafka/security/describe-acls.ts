import { attempt } from '../../../ipc/cluster/operation.js';
import type { Acl } from '../../../ipc/cluster/security-tables.js';
import { DescribeAcls } from '../../../ipc/kafka/apis/describe-acls.js';
import { handler } from '../handler.js';
import { findAcls, requireAcls } from './acls.js';

export const describeAcls = handler(DescribeAcls, (filter, context) => {
  const { value, ...verdict } = attempt(() => {
    requireAcls(context, 'describe');
    return findAcls(context, filter);
  });
  const resources = new Map<string, Acl & { acls: Acl[] }>();
  for (const acl of value ?? []) {
    const key = `${acl.resourceType} ${acl.patternType} ${acl.resourceName}`;
    const resource = resources.get(key) ?? { ...acl, acls: [] };
    resources.set(key, resource);
    resource.acls.push(acl);
  }
  return { ...verdict, resources: [...resources.values()] };
});
