import { isInternalTopic } from '../../../ipc/cluster/internal-topics.js';
import { topicNameProblem } from '../../../ipc/cluster/topic-name.js';
import type { Topic } from '../../../ipc/cluster/view.js';
import { ZERO_UUID } from '../../../ipc/codec/schema.js';
import type { RequestOf, ResponseOf } from '../../../ipc/kafka/api.js';
import { Metadata } from '../../../ipc/kafka/apis/metadata.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { authorizedOperations, CLUSTER } from '../../security/access.js';
import { type Context, handler } from '../handler.js';
import { autoCreate } from './auto-create.js';
import { listedNodes } from './listed-nodes.js';
import { awaitFirstLeaders, catchUp } from './operate.js';
import { clusterOperations, controllerIdOf, describePartition } from './topology.js';

type Request = RequestOf<typeof Metadata>;
type Described = NonNullable<ResponseOf<typeof Metadata>['topics']>[number];

/** Other partitions in the same request may be waiting for news of a failover. */
const FIRST_LEADER_MS = 1000;

function describe(topic: Topic, request: Request, { view, access }: Context): Described {
  return {
    name: topic.name,
    topicId: topic.id,
    isInternal: topic.internal,
    partitions: topic.partitions.map((partition) => describePartition(view, partition)),
    topicAuthorizedOperations: request.includeTopicAuthorizedOperations
      ? authorizedOperations(access, 'topic', topic.name)
      : undefined,
  };
}

/** Creates the missing topics that may be created, and returns why each of the others is missing. */
async function createMissing(
  names: readonly string[],
  request: Request,
  context: Context,
): Promise<Map<string, number>> {
  const { access, settings } = context;
  const mayCreate = request.allowAutoTopicCreation && settings['auto.create.topics.enable'];
  const errors = new Map<string, number>();
  for (const name of names) {
    if (topicNameProblem(name) !== null) errors.set(name, ErrorCode.invalidTopicException);
    else if (!mayCreate) errors.set(name, ErrorCode.unknownTopicOrPartition);
    else if (!access.allows('create', 'cluster', CLUSTER) && !access.allows('create', 'topic', name)) {
      errors.set(name, ErrorCode.topicAuthorizationFailed);
    }
  }
  const wanted = names.filter((name) => !errors.has(name));
  for (const [name, errorCode] of wanted.length > 0 ? await autoCreate(context, wanted) : []) {
    const isPassing =
      errorCode === ErrorCode.none ||
      errorCode === ErrorCode.topicAlreadyExists ||
      errorCode === ErrorCode.requestTimedOut;
    errors.set(name, isPassing ? ErrorCode.leaderNotAvailable : errorCode);
  }
  return errors;
}

async function describeByName(asked: readonly string[], request: Request, context: Context): Promise<Described[]> {
  const { view, access } = context;
  const allowed = new Set(asked.filter((name) => access.allows('describe', 'topic', name)));
  const missing = (): string[] => [...allowed].filter((name) => view.topic(name) === undefined);
  // The topic may have been created through another node a moment ago.
  if (missing().length > 0) await catchUp(context);
  const errors = await createMissing(missing(), request, context);
  await awaitFirstLeaders(context, allowed, FIRST_LEADER_MS);
  return asked.map((name) => {
    if (!allowed.has(name)) return { name, errorCode: ErrorCode.topicAuthorizationFailed };
    const topic = view.topic(name);
    if (topic !== undefined) return describe(topic, request, context);
    return {
      name,
      isInternal: isInternalTopic(name),
      errorCode: errors.get(name) ?? ErrorCode.unknownTopicOrPartition,
    };
  });
}

async function describeById(ids: readonly string[], request: Request, context: Context): Promise<Described[]> {
  const { view, access } = context;
  if (ids.some((id) => view.topicById(id) === undefined)) await catchUp(context);
  return ids.map((topicId) => {
    const topic = view.topicById(topicId);
    if (topic === undefined) return { topicId, errorCode: ErrorCode.unknownTopicId };
    return access.allows('describe', 'topic', topic.name)
      ? describe(topic, request, context)
      : { topicId, errorCode: ErrorCode.topicAuthorizationFailed };
  });
}

async function describeTopics(request: Request, context: Context): Promise<Described[]> {
  const { topics } = request;
  const { view, access, version } = context;
  if (topics === null || (version === 0 && topics.length === 0)) {
    await catchUp(context);
    const allowed = [...view.topics.values()].filter(({ name }) => access.allows('describe', 'topic', name));
    return allowed.map((topic) => describe(topic, request, context));
  }
  const byId = topics.filter(({ name, topicId }) => name === null || topicId !== ZERO_UUID);
  const names = topics.flatMap(({ name, topicId }) => (name !== null && topicId === ZERO_UUID ? [name] : []));
  const named = await describeByName([...new Set(names)], request, context);
  return named.concat(await describeById([...new Set(byId.map(({ topicId }) => topicId))], request, context));
}

export const metadata = handler(Metadata, async (request, context) => {
  const topics = await describeTopics(request, context);
  const { view, access } = context;
  return {
    brokers: listedNodes(context.broker).map(({ id, host, port, rack }) => ({ nodeId: id, host, port, rack })),
    clusterId: view.clusterId,
    controllerId: controllerIdOf(view),
    topics,
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? clusterOperations(access) : undefined,
  };
});
