import { attempt, Refusal } from '../../../ipc/cluster/operation.js';
import { Acls, aclKey } from '../../../ipc/cluster/security-tables.js';
import { DeleteAcls } from '../../../ipc/kafka/apis/delete-acls.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { catchUp } from '../admin/operate.js';
import { handler } from '../handler.js';
import { findAcls, requireAcls } from './acls.js';
import { commitRows } from './rows.js';

/** Each filter is a pass over all ACLs, on the thread that serves every client. */
const MAX_COMPARISONS = 10_000_000;

export const deleteAcls = handler(DeleteAcls, async ({ filters }, context) => {
  await catchUp(context);
  const seen = new Set<object>();
  const matches = filters.map((filter, at) =>
    attempt(() => {
      requireAcls(context, 'alter');
      if (at * context.view.rowCount(Acls) > MAX_COMPARISONS) {
        throw new Refusal(ErrorCode.invalidRequest, 'The request has too many filters. Send this one again.');
      }
      // An ACL is deleted once, by the first filter that matches it.
      return findAcls(context, filter).filter((acl) => !seen.has(acl) && seen.add(acl));
    }),
  );
  const plans = matches.map((match) => ({
    ...match,
    value: match.value?.map((acl) => Acls.remove(aclKey(acl))) ?? null,
  }));
  const results = await commitRows(context, plans);
  return {
    filterResults: results.map((result, at) => ({
      ...result,
      matchingAcls: result.errorCode === ErrorCode.none ? (matches[at]?.value ?? []) : [],
    })),
  };
});
