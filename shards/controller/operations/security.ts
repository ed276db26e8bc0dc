import { Refusal } from '../../../ipc/cluster/operation.js';
import { ROW_LIMITS } from '../../../ipc/cluster/security-tables.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { EditSecurityRows } from '../../messages/security.js';
import { planner } from '../planner.js';

export const editSecurityRows = planner(EditSecurityRows, (draft, { rows, onlyIfNew }) => {
  const exists = ({ table, key }: { table: string; key: string }): boolean =>
    draft.view.tables.get(table)?.has(key) === true;
  if (onlyIfNew && rows.some(exists)) return {};

  const added = rows.filter((row) => row.value !== null && !exists(row));
  for (const name of new Set(added.map(({ table }) => table))) {
    const limit = ROW_LIMITS[name] ?? 0;
    if (draft.view.rowCount({ name }) + added.length > limit) {
      throw new Refusal(ErrorCode.policyViolation, `The cluster holds at most ${limit} ${name}.`);
    }
  }
  draft.record(rows.map((row) => ({ kind: 'row', ...row })));
  return {};
});
