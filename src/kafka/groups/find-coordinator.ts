import { NO_NODE } from '../../../ipc/cluster/changes.js';
import { type InternalTopic, OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../../ipc/cluster/internal-topics.js';
import type { ClusterNode } from '../../../ipc/cluster/view.js';
import { untilView } from '../../../ipc/cluster/wait.js';
import { FindCoordinator } from '../../../ipc/kafka/apis/find-coordinator.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { ResourceType } from '../../security/access.js';
import { ensureInternalTopic } from '../admin/auto-create.js';
import type { Broker } from '../broker.js';
import { handler } from '../handler.js';

const FIRST_WITH_SEVERAL = 4;
/** Long enough for an election, and well within any client's request timeout. */
const LEADER_WAIT_MS = 3000;

/** By key type. */
const KINDS: readonly { topic: InternalTopic; resource: ResourceType; forbidden: ErrorCode }[] = [
  { topic: OFFSETS_TOPIC, resource: 'group', forbidden: ErrorCode.groupAuthorizationFailed },
  { topic: TRANSACTIONS_TOPIC, resource: 'transactionalId', forbidden: ErrorCode.transactionalIdAuthorizationFailed },
];

const NOWHERE = { nodeId: -1, host: '', port: -1 };

function coordinatorOf({ view }: Broker, topic: InternalTopic, key: string): ClusterNode | undefined {
  const partition = view.partitionFor(topic, key);
  return partition === undefined ? undefined : view.nodes.get(view.leaderOf(partition.group));
}

/** Clients would only back off and ask again, and some report the error meanwhile. */
async function awaitCoordinators(broker: Broker, topic: InternalTopic, keys: readonly string[]): Promise<void> {
  const { view, clock } = broker;
  if (keys.length > 0 && view.topic(topic) === undefined) await ensureInternalTopic(broker, topic);
  const groups = new Set(keys.flatMap((key) => view.partitionFor(topic, key)?.group ?? []));
  await untilView(view, clock, LEADER_WAIT_MS, () => [...groups].every((group) => view.leaderOf(group) !== NO_NODE));
}

export const findCoordinator = handler(FindCoordinator, async (request, context) => {
  const isBatch = context.version >= FIRST_WITH_SEVERAL;
  const keys = isBatch ? request.coordinatorKeys : [request.key];
  const kind = KINDS[request.keyType];
  const isAllowed = (key: string): boolean =>
    kind !== undefined && context.access.allows('describe', kind.resource, key);
  if (kind !== undefined) await awaitCoordinators(context.broker, kind.topic, keys.filter(isAllowed));

  const coordinators = keys.map((key) => {
    if (kind === undefined)
      return {
        key,
        ...NOWHERE,
        errorCode: ErrorCode.invalidRequest,
        errorMessage: 'Only groups and transactions have coordinators.',
      };
    if (!isAllowed(key)) return { key, ...NOWHERE, errorCode: kind.forbidden };
    const node = coordinatorOf(context, kind.topic, key);
    if (node === undefined) return { key, ...NOWHERE, errorCode: ErrorCode.coordinatorNotAvailable };
    return { key, nodeId: node.id, host: node.host, port: node.port };
  });
  return isBatch ? { coordinators } : { ...coordinators[0] };
});
