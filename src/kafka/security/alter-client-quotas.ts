import type { ChangeOf } from '../../../ipc/cluster/changes.js';
import { attempt, Refusal } from '../../../ipc/cluster/operation.js';
import { type Quota, Quotas, quotaKey } from '../../../ipc/cluster/security-tables.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import { AlterClientQuotas } from '../../../ipc/kafka/apis/alter-client-quotas.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { QUOTA_KINDS } from '../../security/quotas.js';
import { handler } from '../handler.js';
import { byEntityField } from './quota-entities.js';
import { commitRows, requireCluster, requireName } from './rows.js';

type Entry = RequestOf<typeof AlterClientQuotas>['entries'][number];

function invalid(message: string): Refusal {
  return new Refusal(ErrorCode.invalidRequest, message);
}

function toSubject(part: Entry['entity'][number] | undefined): Quota['user'] {
  if (part === undefined) return null;
  if (part.entityName !== null) requireName(part.entityType, part.entityName, ErrorCode.invalidRequest);
  return { name: part.entityName };
}

function plan({ entity, ops }: Entry): ChangeOf<'row'>[] {
  if (entity.length === 0) throw invalid('A quota needs a user or a client-id.');
  const { user, client } = byEntityField(entity);
  const subjects = { user: toSubject(user), client: toSubject(client) };
  if (new Set(ops.map(({ key }) => key)).size < ops.length) throw invalid('An entry may change each quota only once.');
  return ops.flatMap(({ key: kind, value: bytesPerSecond, remove }) => {
    const quota = { ...subjects, kind, bytesPerSecond };
    const isKnown = QUOTA_KINDS.some((known) => known === kind);
    // Operators such as Strimzi's remove every kind that they do not set.
    if (remove) return isKnown ? Quotas.remove(quotaKey(quota)) : [];
    if (!isKnown) throw invalid(`The quotas are ${QUOTA_KINDS.join(' and ')}.`);
    if (!Number.isInteger(bytesPerSecond) || bytesPerSecond < 1)
      throw invalid(`${kind} must be a whole number above 0.`);
    return Quotas.put(quotaKey(quota), quota);
  });
}

export const alterClientQuotas = handler(AlterClientQuotas, async ({ entries, validateOnly }, context) => {
  const plans = entries.map((entry) =>
    attempt(() => {
      requireCluster(context, 'alterConfigs');
      return plan(entry);
    }),
  );
  const results = await commitRows(context, plans, validateOnly);
  return { entries: results.map((result, at) => ({ ...result, entity: entries[at]?.entity })) };
});
