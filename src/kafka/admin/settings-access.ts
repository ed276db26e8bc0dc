import { Refusal } from '../../../ipc/cluster/operation.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { SettingsOwner } from '../../../shards/messages/controller.js';
import { type Access, CLUSTER } from '../../security/access.js';
import { CLUSTER_FORBIDDEN, TOPIC_FORBIDDEN } from './operate.js';

export interface Resource {
  readonly resourceType: number;
  readonly resourceName: string;
}

const NO_SETTINGS = new Refusal(ErrorCode.invalidRequest, 'Only topics and brokers have settings.');

/** Why the client may not read or change a resource's settings, or null. */
export function settingsRefusal(
  access: Access,
  operation: 'describeConfigs' | 'alterConfigs',
  { resourceType, resourceName }: Resource,
): Refusal | null {
  if (resourceType === SettingsOwner.topic)
    return access.allows(operation, 'topic', resourceName) ? null : TOPIC_FORBIDDEN;
  if (resourceType === SettingsOwner.broker)
    return access.allows(operation, 'cluster', CLUSTER) ? null : CLUSTER_FORBIDDEN;
  return NO_SETTINGS;
}
