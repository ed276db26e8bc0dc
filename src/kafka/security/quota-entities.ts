import { Refusal } from '../../../ipc/cluster/operation.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';

/** Kafka's entity types, by the field of a quota that holds each. */
export const ENTITY_TYPES = { user: 'user', client: 'client-id' } as const;
export const ENTITY_FIELDS = ['user', 'client'] as const;

/** Sorts the parts of an entity or of a filter by their type. */
export function byEntityField<Part extends { entityType: string }>(
  parts: readonly Part[],
): { user?: Part; client?: Part } {
  const sorted: { user?: Part; client?: Part } = {};
  for (const part of parts) {
    const field = ENTITY_FIELDS.find((candidate) => ENTITY_TYPES[candidate] === part.entityType);
    if (field === undefined || field in sorted) {
      throw new Refusal(ErrorCode.invalidRequest, 'A quota is for a user, a client-id, or one of each.');
    }
    sorted[field] = part;
  }
  return sorted;
}
