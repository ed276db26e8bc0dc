/** Serves the classic protocol to members of a group that has moved on to the consumer protocol. */
import { CONSUMER_PROTOCOL_TYPE } from '../../../ipc/kafka/consumer-protocol.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { Client } from '../../messages/groups.js';
import type { JoinResponse, SyncResponse } from '../classic/group.js';
import { type JoinRequest, needsIdFirst, recordOf } from '../classic/join.js';
import { allOffer, requireCommonProtocol, type Subscription, subscriptionOf } from '../classic/protocols.js';
import { checkProtocol, type HeartbeatRequest, type SyncRequest } from '../classic/sync.js';
import { Refusal } from '../refusal.js';
import type { ClassicRecord, Protocols } from '../state/records.js';
import type { Consumer, ConsumerGroup } from './group.js';
import { fromNames, toClassicAssignment } from './partitions.js';
import { admit, canGain, type Profile, reconcile, topicList } from './reconcile.js';

export function classicProfile(record: ClassicRecord, { topics, rackId }: Subscription): Profile {
  const { id, instanceId, clientId, clientHost, rebalanceTimeoutMs, sessionTimeoutMs, protocols } = record;
  const subscription = { rackId, topics: topicList(topics), pattern: null, assignor: null };
  return {
    id,
    instanceId,
    clientId,
    clientHost,
    rebalanceTimeoutMs,
    ...subscription,
    classic: { sessionTimeoutMs, protocols },
  };
}

function findPrevious(group: ConsumerGroup, { memberId, groupInstanceId }: JoinRequest): Consumer | undefined {
  if (memberId === '') return groupInstanceId === null ? undefined : group.statics.get(groupInstanceId);
  // Offered ids are not remembered here, since nobody waits for their owners.
  return groupInstanceId === null ? group.members.get(memberId) : group.identify(memberId, groupInstanceId);
}

export function joinAsClassic(group: ConsumerGroup, request: JoinRequest, client: Client): JoinResponse {
  group.requireCurrentView(request.memberId);
  const previous = findPrevious(group, request);
  const others = [...group.members.values()].flatMap((member) =>
    member === previous || member.classic === null ? [] : [member.classic.protocols],
  );
  requireCommonProtocol(request.protocols, (name) => allOffer(others, name));
  const subscription = request.protocolType === CONSUMER_PROTOCOL_TYPE ? subscriptionOf(request.protocols) : null;
  if (subscription === null) throw new Refusal(ErrorCode.inconsistentGroupProtocol);

  const memberId = request.memberId || group.newMemberId(request.groupInstanceId ?? client.clientId);
  if (needsIdFirst(request, client)) return { errorCode: ErrorCode.memberIdRequired, memberId };
  const record = {
    ...recordOf(memberId, request, client),
    instanceId: request.groupInstanceId ?? previous?.instanceId ?? null,
  };
  const member = admit(group, previous, classicProfile(record, subscription));
  group.assign();
  reconcile(group, member, fromNames(group.host.view, subscription.ownedPartitions));
  group.keepAlive(member);
  member.overdue.set(member.rebalanceTimeoutMs);
  // No member is named as the leader, so none assigns.
  return {
    memberId,
    generationId: member.epoch,
    protocolType: CONSUMER_PROTOCOL_TYPE,
    protocolName: request.protocols[0]?.name ?? null,
  };
}

function identify(group: ConsumerGroup, request: HeartbeatRequest): { member: Consumer; protocols: Protocols } {
  group.requireCurrentView(request.memberId);
  const member = group.identify(request.memberId, request.groupInstanceId);
  if (member.classic === null) throw new Refusal(ErrorCode.unknownMemberId);
  if (request.generationId !== member.epoch) throw new Refusal(ErrorCode.illegalGeneration);
  return { member, protocols: member.classic.protocols };
}

export function syncAsClassic(group: ConsumerGroup, request: SyncRequest): SyncResponse {
  const { member, protocols } = identify(group, request);
  const protocolName = (protocols.find(({ name }) => name === request.protocolName) ?? protocols[0])?.name ?? null;
  checkProtocol(request, CONSUMER_PROTOCOL_TYPE, protocolName);
  group.keepAlive(member);
  // A member with partitions to give up needs this assignment to learn which.
  if (member.epoch < group.epoch && member.revoking.length === 0) return { errorCode: ErrorCode.rebalanceInProgress };
  member.overdue.clear();
  const assignment = toClassicAssignment(group.host.view, member.assigned, subscriptionOf(protocols)?.version);
  return { protocolType: CONSUMER_PROTOCOL_TYPE, protocolName, assignment };
}

export function heartbeatAsClassic(group: ConsumerGroup, request: HeartbeatRequest): ErrorCode {
  const { member } = identify(group, request);
  group.keepAlive(member);
  group.assign();
  if (member.epoch === group.epoch && member.revoking.length === 0 && !canGain(group, member)) return ErrorCode.none;
  if (!member.overdue.isSet) member.overdue.set(member.rebalanceTimeoutMs);
  return ErrorCode.rebalanceInProgress;
}
