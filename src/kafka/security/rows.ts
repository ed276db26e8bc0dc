/** How the handlers of users, ACLs and quotas check a change and carry it out. */
import type { ChangeOf } from '../../../ipc/cluster/changes.js';
import { Refusal, type Result } from '../../../ipc/cluster/operation.js';
import { MAX_NAME_LENGTH } from '../../../ipc/cluster/security-tables.js';
import { EditSecurityRows } from '../../../shards/messages/security.js';
import { CLUSTER, type Operation } from '../../security/access.js';
import { CLUSTER_FORBIDDEN, operate } from '../admin/operate.js';
import type { Context } from '../handler.js';

export function requireCluster({ access }: Context, operation: Operation): void {
  if (!access.allows(operation, 'cluster', CLUSTER)) throw CLUSTER_FORBIDDEN;
}

export function requireName(subject: string, name: string, errorCode: number): void {
  if (name === '' || name.length > MAX_NAME_LENGTH) {
    throw new Refusal(errorCode, `The ${subject} must have 1 to ${MAX_NAME_LENGTH} characters.`);
  }
}

/** Commits each plan that is not a refusal already, and gives the outcomes in the same order. */
export async function commitRows(
  context: Context,
  plans: readonly Result<ChangeOf<'row'>[]>[],
  validateOnly = false,
): Promise<Result<unknown>[]> {
  const outcomes = await operate(
    context,
    EditSecurityRows,
    plans,
    ({ value, errorCode, errorMessage }) =>
      value === null ? new Refusal(errorCode, errorMessage ?? '') : { rows: value },
    { validateOnly },
  );
  return outcomes.map(([, result]) => result);
}
