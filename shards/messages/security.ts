import { nothing, operation } from '../../ipc/cluster/operation.js';
import { array, bool, bytes, string, struct } from '../../ipc/codec/schema.js';

/** Puts or, with a null value, removes credentials, ACLs or quotas, all or none. `onlyIfNew` leaves existing ones alone. */
export const EditSecurityRows = operation(
  'edit security rows',
  struct({ rows: array(struct({ table: string, key: string, value: bytes.nullable() })), onlyIfNew: bool.or(false) }),
  nothing,
  { repeatable: true },
);
