import { attempt, Refusal } from '../../../ipc/cluster/operation.js';
import { type Quota, Quotas, quotaKey } from '../../../ipc/cluster/security-tables.js';
import type { RequestOf } from '../../../ipc/kafka/api.js';
import { DescribeClientQuotas } from '../../../ipc/kafka/apis/describe-client-quotas.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { type Context, handler } from '../handler.js';
import { byEntityField, ENTITY_FIELDS, ENTITY_TYPES } from './quota-entities.js';
import { requireCluster } from './rows.js';

const Match = { exact: 0, default: 1, any: 2 } as const;

type Request = RequestOf<typeof DescribeClientQuotas>;
type Component = Request['components'][number];

function fits(subject: Quota['user'], component: Component | undefined, strict: boolean): boolean {
  if (component === undefined) return subject === null || !strict;
  return subject !== null && (component.matchType === Match.any || subject.name === component.match);
}

function findQuotas(context: Context, { components, strict }: Request): Quota[] {
  requireCluster(context, 'describeConfigs');
  for (const { matchType, match } of components) {
    if (matchType < Match.exact || matchType > Match.any || (matchType === Match.exact) === (match === null)) {
      throw new Refusal(ErrorCode.invalidRequest, 'A component matches an exact name, the default, or any.');
    }
  }
  // Kafka has quotas by address too. None can be set here, so there are none to describe.
  if (components.length === 1 && components[0]?.entityType === 'ip') return [];
  const wanted = byEntityField(components);
  const quotas = [...context.view.rows(Quotas)].map(([, quota]) => quota);
  return quotas.filter((quota) => ENTITY_FIELDS.every((field) => fits(quota[field], wanted[field], strict)));
}

export const describeClientQuotas = handler(DescribeClientQuotas, (request, context) => {
  const { value: quotas, ...verdict } = attempt(() => findQuotas(context, request));
  if (quotas === null) return { ...verdict, entries: null };

  const byEntity = new Map<string, { quota: Quota; values: { key: string; value: number }[] }>();
  for (const quota of quotas) {
    const entityKey = quotaKey({ ...quota, kind: '' });
    const entry = byEntity.get(entityKey) ?? { quota, values: [] };
    byEntity.set(entityKey, entry);
    entry.values.push({ key: quota.kind, value: quota.bytesPerSecond });
  }
  const entries = [...byEntity.values()].map(({ quota, values }) => ({
    entity: ENTITY_FIELDS.filter((field) => quota[field] !== null).map((field) => ({
      entityType: ENTITY_TYPES[field],
      entityName: quota[field]?.name,
    })),
    values,
  }));
  return { entries };
});
