import type { RequestOf } from '../../../ipc/kafka/api.js';
import { ConsumerGroupHeartbeat } from '../../../ipc/kafka/apis/consumer-group-heartbeat.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import { ConsumerHeartbeat, MemberEpoch } from '../../../shards/messages/groups.js';
import { type Feature, handler } from '../handler.js';
import { compilePattern, matching } from '../patterns.js';
import { addressOf, askCoordinator } from './routing.js';

const FIRST_WITH_OWN_MEMBER_ID = 1;

export const groupVersion: Feature = { name: 'group.version', supported: [0, 1], level: () => 1 };

function findFault(request: RequestOf<typeof ConsumerGroupHeartbeat>, version: number): string | null {
  const { memberEpoch, instanceId } = request;
  const isJoining = memberEpoch === MemberEpoch.joining;
  if (request.groupId.trim() === '') return 'The group id is empty.';
  if (request.memberId.trim() === '' && (!isJoining || version >= FIRST_WITH_OWN_MEMBER_ID))
    return 'The member id is empty.';
  if (instanceId?.trim() === '' || request.rackId?.trim() === '')
    return 'An instance id or rack id must be null or not empty.';
  if (memberEpoch < MemberEpoch.away) return 'The member epoch is out of range.';
  if (memberEpoch === MemberEpoch.away && instanceId === null) return 'Only a static member can leave to come back.';
  if (!isJoining) return null;
  if (request.rebalanceTimeoutMs < 0) return 'A joining member must give its rebalance timeout.';
  if (request.topicPartitions?.length !== 0) return 'A joining member must give an empty list of partitions.';
  if (request.subscribedTopicNames === null && request.subscribedTopicRegex === null)
    return 'A joining member must give its topics or a regular expression.';
  return null;
}

export const consumerGroupHeartbeat = handler(ConsumerGroupHeartbeat, async (request, context) => {
  const { access, settings, view, version, clientId, clientHost } = context;
  const isVisible = (topic: string): boolean => access.allows('describe', 'topic', topic);
  if (!access.allows('read', 'group', request.groupId)) return { errorCode: ErrorCode.groupAuthorizationFailed };
  if (request.subscribedTopicNames?.every(isVisible) === false)
    return { errorCode: ErrorCode.topicAuthorizationFailed };
  const fault = findFault(request, version);
  if (fault !== null) return { errorCode: ErrorCode.invalidRequest, errorMessage: fault };
  const assignors: readonly string[] = settings['group.consumer.assignors'];
  if (request.serverAssignor !== null && !assignors.includes(request.serverAssignor)) {
    return { errorCode: ErrorCode.unsupportedAssignor, errorMessage: `The assignors are ${assignors.join(', ')}.` };
  }

  const call = { ...addressOf(context, request.groupId), version, clientId, clientHost, request };
  let reply = await askCoordinator(context, ConsumerHeartbeat, call);
  while (reply.unmatched !== null) {
    const pattern = compilePattern(reply.unmatched);
    if ('fault' in pattern) return { errorCode: ErrorCode.invalidRegularExpression, errorMessage: pattern.fault };
    const horizon = view.counters.nextGroup;
    const names = [...view.topics.values()].filter(({ internal }) => !internal).map(({ name }) => name);
    const topics = (await matching(pattern, names, context.clock)).filter(isVisible).sort();
    reply = await askCoordinator(context, ConsumerHeartbeat, {
      ...call,
      matches: { pattern: reply.unmatched, topics, horizon },
    });
  }
  return reply.response ?? reply;
});
